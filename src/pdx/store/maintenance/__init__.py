"""Whole databases: opening, migrating, copying and importing."""
