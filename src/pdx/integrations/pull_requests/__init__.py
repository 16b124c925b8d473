"""Follows each pull request until it is merged. It is plain code, and calls no model."""
