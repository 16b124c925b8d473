"""What keeps one of our checkouts apart from the person's, and from each other."""
