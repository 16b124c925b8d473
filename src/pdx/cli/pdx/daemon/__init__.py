"""Look at the daemon."""
