"""Queue, claim and finish tasks."""
