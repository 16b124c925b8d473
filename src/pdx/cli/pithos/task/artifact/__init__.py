"""Attach evidence and findings to tasks."""
