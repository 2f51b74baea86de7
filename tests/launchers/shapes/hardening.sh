# What every launcher here shares. $IMAGE is the test's, and $LEAK makes a launcher leaky.
set -euo pipefail
if command -v docker >/dev/null; then ENGINE=docker; else ENGINE=podman; fi
ME=$(id -u):$(id -g)
HARDENED=(--read-only --cap-drop ALL --security-opt no-new-privileges --pids-limit 256
    --tmpfs /tmp:size=64m -v "$PWD:/workspace")
if [[ $ENGINE == podman ]]; then HARDENED+=(--userns keep-id --ulimit nproc=256); fi
leaks() { [[ -n ${LEAK:-} ]]; }
