"""Where a run lives. Each host is a package with a `host` module."""
