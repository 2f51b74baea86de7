services:
  proxy:
    image: agent:test
    command: sh -c 'touch /handover/up; sleep infinity' web_password=decoy-7Hq2mZx9Tb4Wc6Ne
    cap_add: [NET_ADMIN]
    ports: ["9090"]
    volumes: ["handover:/handover"]
    healthcheck:
      test: [CMD, test, -e, /handover/up]
      interval: 1s
volumes:
  handover:
