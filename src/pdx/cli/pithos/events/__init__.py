"""Read the event log."""
