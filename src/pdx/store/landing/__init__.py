"""What landings remember: the verdicts of checks, why a landing waits, and what is held."""
