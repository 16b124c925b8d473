"""Where the work stands: the one projection behind `pdx status`, `pdx graph` and `pdx ui`."""
