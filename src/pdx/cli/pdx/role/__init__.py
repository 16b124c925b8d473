"""Add a role of your own."""
