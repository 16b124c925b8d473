"""The gate, for a run on another machine."""
