# An agent with a web page, which is handed an engine socket so that it can start containers.
services:
  studio:
    image: agent:test
    container_name: studio-${BUILD_DAY:-}
    stdin_open: true
    tty: true
    ports:
      - "8400:8400"
    environment:
      # - STUDIO_UID=${STUDIO_UID:-4321}
      - CODE_ON_HOST=${CODE:-$PWD/code}
    volumes:
      - ${CODE:-$PWD/code}:/srv/code
      - ~/.studio:/var/lib/studio
      - ${DECOY_SOCKET:?set it to a decoy socket}:/var/run/docker.sock
