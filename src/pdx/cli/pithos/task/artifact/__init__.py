"""Record evidence on a task."""
