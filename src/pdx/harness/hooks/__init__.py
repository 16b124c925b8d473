"""How a session reports to the box, and how the box wakes it."""
