"""Show how an agent would be launched."""
