"""The protocols in which agents talk to a model, one a file."""
