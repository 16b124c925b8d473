"""HITL runs in Zellij. Only a box that chooses it, or has a run there, imports this."""
