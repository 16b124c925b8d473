"""Register and end runs."""
