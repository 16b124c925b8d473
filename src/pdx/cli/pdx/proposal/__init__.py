"""Read what the curator proposes, and approve or reject it."""
