"""Run lines, compose files and devcontainers, each read into one Launch. No engine is called."""
