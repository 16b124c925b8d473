"""Keeps runs in step with the queue: observe, plan, apply."""
