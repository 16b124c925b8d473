"""The host of headless runs: a detached process."""
