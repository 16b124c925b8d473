"""What the box remembers between runs."""
