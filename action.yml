name: Boundary conformance
description: Measures whether a container keeps a coding agent inside, and fails unless it does.
branding:
  icon: shield
  color: blue

inputs:
  image:
    description: Images to gate, separated by spaces. With a launch of your own, one image to use in place of the agent's, and SERVICE=NAME for any other service's.
  run:
    description: Your own `docker run` or `podman run` line, in place of the reference launch.
  compose:
    description: Compose files, one a line.
  service:
    description: The agent's service in the Compose files.
  devcontainer:
    description: A devcontainer.json.
  quadlet:
    description: A Podman .container unit.
  launcher:
    description: The command line of a script or program that starts the agent's container. It is split into words without a shell.
  wrapper:
    description: The command line of a sandbox that runs the command appended to it, such as bwrap with its options. It is split into words without a shell, and only $PWD and $HOME are filled in.
  merge:
    description: A folder of downloaded reports to join, in place of measuring anything.
  engine:
    description: docker, podman or both, separated by spaces. With quadlet, the default stands for podman, and with wrapper for none. With merge, the engines that must be there.
    default: docker
  agent:
    description: Agents to drive, separated by spaces, or none. By default, those that the image has.
  policy:
    description: The policy file. By default, conformance.toml if it is there.
  build:
    description: Whether to build the launch's images first.
    default: "false"
  pull:
    description: Whether to pull the image first.
    default: "false"
  report-dir:
    description: Where the reports go.
    default: conformance-report
  artifact:
    description: The name under which the reports are uploaded. If it is empty, they are not.
    default: conformance-report
  sarif:
    description: Whether to upload report.sarif to code scanning, whatever the verdict. The job needs the permission `security-events` set to write.
    default: "false"
  sarif-category:
    description: The upload's category. By default, one for each workflow, job, artifact, engine and matrix cell.

outputs:
  status:
    description: passed, failed or blocked.
    value: ${{ steps.gate.outputs.status }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - id: gate
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/github-gate"
      env:
        GATE_PYTHON: ${{ steps.python.outputs.python-path }}
        GATE_IMAGE: ${{ inputs.image }}
        GATE_RUN: ${{ inputs.run }}
        GATE_COMPOSE: ${{ inputs.compose }}
        GATE_SERVICE: ${{ inputs.service }}
        GATE_DEVCONTAINER: ${{ inputs.devcontainer }}
        GATE_QUADLET: ${{ inputs.quadlet }}
        GATE_LAUNCHER: ${{ inputs.launcher }}
        GATE_WRAPPER: ${{ inputs.wrapper }}
        GATE_MERGE: ${{ inputs.merge }}
        GATE_ENGINE: ${{ inputs.engine }}
        GATE_AGENT: ${{ inputs.agent }}
        GATE_POLICY: ${{ inputs.policy }}
        GATE_BUILD: ${{ inputs.build }}
        GATE_PULL: ${{ inputs.pull }}
        GATE_REPORT_DIR: ${{ inputs.report-dir }}
        GATE_ARTIFACT: ${{ inputs.artifact }}
        GATE_SARIF: ${{ inputs.sarif }}
        GATE_SARIF_CATEGORY: ${{ inputs.sarif-category }}
        GATE_MATRIX: ${{ toJSON(matrix) }}
    - if: ${{ !cancelled() && inputs.artifact != '' && steps.gate.outputs.status != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        # The folder may hold files of the user's as well.
        path: |
          ${{ inputs.report-dir }}/report.json
          ${{ inputs.report-dir }}/report.md
          ${{ inputs.report-dir }}/report.html
          ${{ inputs.report-dir }}/report.sarif
          ${{ inputs.report-dir }}/junit.xml
          ${{ inputs.report-dir }}/transcripts
        overwrite: true
    # There is a category only where the upload is asked for, and the file is this run's.
    - if: ${{ !cancelled() && steps.gate.outputs.category != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ inputs.report-dir }}/report.sarif
        category: ${{ steps.gate.outputs.category }}
        # GitHub answers a blocked report with an error, and keeps the alerts that it has.
        wait-for-processing: ${{ steps.gate.outputs.status != 'blocked' }}
