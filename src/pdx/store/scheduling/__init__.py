"""Schedules, monitors, and how far each watcher has read."""
