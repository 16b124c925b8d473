"""Pandora's Box: a local control plane for coding agents."""

__version__ = "0.1.0"
