"""Read the work that agents have suggested, and accept or dismiss it."""
