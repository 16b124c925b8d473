"""Pithos: tables, transitions, graph queries and migrations."""
