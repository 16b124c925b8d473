"""Ways to see what the box is doing."""
