"""What the store keeps from a reader whose model is not local. See specs/local-only.md."""
