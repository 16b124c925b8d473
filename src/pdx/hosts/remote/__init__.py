"""Runs on another machine, as a host. A box with no such runs loads none of it."""
