"""What to ask of a running sandbox: attempts, readings and requests."""
