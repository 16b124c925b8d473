"""Harnesses whose model runs on the person's own machines."""
