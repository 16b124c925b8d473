"""List and read skills, and go back to an earlier version."""
