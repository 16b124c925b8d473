"""Trouble with the machine that passes: a disk that is full or away, or no room for a process."""
