"""Reaching another machine. A box with no `[hosts]` loads none of it."""
