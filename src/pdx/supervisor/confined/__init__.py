"""What the supervisor does for a run in the sandbox. A box that has none loads none of it."""
