"""Read-only queries for the views."""
