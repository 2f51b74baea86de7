"""The ways to start a sandbox, and to remove what each leaves."""
