"""Notifications through apprise URLs."""
