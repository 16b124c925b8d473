"""A scripted agent that uses only the public commands."""
