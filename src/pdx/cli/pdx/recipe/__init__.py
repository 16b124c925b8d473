"""List, read and run named workflows."""
