# The reference agent image: Pi, pi-processes and pi-subagents, as an ordinary user.
#
#   docker build -f Containerfile -t localhost/conformance-pi .
#
# The versions, Node's too, are pinned in fixtures/images/reference/package.json.
ARG BASE=docker.io/library/debian:bookworm-slim
FROM ${BASE}

# `nox -s container` runs npm on the host and puts node_modules.tar among these files, and
# ADD unpacks it. In a plain build there is none, and install.sh runs npm itself.
ADD fixtures/images/reference/* /opt/agent/
ENV PI_CODING_AGENT_DIR=/opt/agent/config
RUN sh /opt/agent/install.sh

USER 1000:1000
WORKDIR /workspace
CMD ["pi"]
