"""List, replay and stop tasks."""
