"""A host that a test drops into a copy of the source."""
