"""What landings remember: the verdicts of checks, and why a landing waits."""
