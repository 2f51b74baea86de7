# An agent whose traffic goes through a proxy, in the proxy's own network namespace.
include:
  - path: proxy.yaml
services:
  agent:
    image: agent:test
    command: [sleep, infinity]
    network_mode: service:proxy
    depends_on:
      proxy:
        condition: service_healthy
    volumes:
      - .:/workspaces/app:cached
      - ./.devcontainer:/workspaces/app/.devcontainer:ro
      - ~/.helper/RULES.md:/home/coder/.helper/RULES.md:ro
      - coder-home:/home/coder
      - handover:/handover:ro
volumes:
  coder-home:
