"""Doubt's reading of a change, between its check and its landing."""
