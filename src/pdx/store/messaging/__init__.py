"""Messages to agents, and what has been said to a person elsewhere."""
