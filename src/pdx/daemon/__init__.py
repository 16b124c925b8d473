"""Wires the supervisor and the services into one process."""
