"""Going on in another harness, while the one that was at work is paused."""
