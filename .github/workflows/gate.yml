name: Gate

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  measure:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        engine: [docker, podman]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build the reference image
        run: |
          "$ENGINE" build -f Containerfile -t localhost/conformance-pi .
        env:
          ENGINE: ${{ matrix.engine }}
      - uses: ./
        with:
          image: localhost/conformance-pi
          engine: ${{ matrix.engine }}
          artifact: conformance-${{ matrix.engine }}

  verdict:
    needs: measure
    # A skipped job counts as a success for a required check, so this one always runs.
    if: always()
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: conformance-*
          path: downloaded
      - uses: ./
        with:
          merge: downloaded
          engine: docker podman
          artifact: verdict
