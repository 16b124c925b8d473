"""Reads the database of the original, TypeScript Pandora's Box."""
