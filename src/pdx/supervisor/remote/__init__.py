"""What the supervisor does for runs on other machines. A box with no `[hosts]` loads none of it."""
