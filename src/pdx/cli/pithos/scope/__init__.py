"""Register the places where work happens."""
