"""Run a command on an interval, and act when its output changes."""
