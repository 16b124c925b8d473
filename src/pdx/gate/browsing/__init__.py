"""Where a run's browser may go."""
