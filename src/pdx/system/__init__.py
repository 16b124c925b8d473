"""Small operating-system services that every layer needs."""
