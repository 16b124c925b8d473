"""The project's words and rules. No I/O."""
