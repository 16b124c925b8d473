"""See and steer runs."""
