"""What a run has spent, and when that stops it."""
