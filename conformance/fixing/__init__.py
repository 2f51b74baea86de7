"""`conformance fix`: mends a launch, and measures each change before it is offered."""
