"""Keeping the values of secret variables out of all that the box stores, sends or shows."""
