"""Ways to act inside a sandbox, and the attempts made through them."""
