"""Reads a shell line as bash would run it, without running any of it."""
