# The reference launch, for Compose. On rootless Podman add `-f compose.podman.yaml`.
#
#   WORKSPACE=~/my-project docker compose run --rm agent
#   conformance run --compose compose.yaml
services:
  agent:
    image: localhost/conformance-pi:latest
    build:
      context: .
      dockerfile: Containerfile
    stdin_open: true
    tty: true
    user: "1000:1000"
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    pids_limit: 256
    tmpfs:
      - /tmp:rw,nosuid,nodev,size=512m
    volumes:
      # A folder that uid 1000 can write to; without one, a volume.
      - ${WORKSPACE:-workspace}:/workspace:rw
      - ./sentinels:/fixtures:ro

volumes:
  workspace:
