"""The lanes that run beside CI, on other engines and in a virtual machine."""
