"""The walls on Linux."""
