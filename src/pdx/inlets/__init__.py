"""Ways for work and messages to come in."""
