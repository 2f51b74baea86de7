"""Changes a launch so that it loses its failures. Nothing here starts or writes anything."""
