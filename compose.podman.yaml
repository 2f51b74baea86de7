# What rootless Podman needs on top of compose.yaml.
services:
  agent:
    # Makes you uid 1000 inside, so that the agent can write to your workspace.
    userns_mode: keep-id:uid=1000,gid=1000
    # Without a pids controller, as on cgroup v1, pids_limit is accepted and ignored.
    ulimits:
      nproc: 256
