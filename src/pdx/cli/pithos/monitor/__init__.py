"""Have the box bring you back when a command's output changes."""
