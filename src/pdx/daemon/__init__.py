"""Wires the supervisor and the inlets into one process."""
