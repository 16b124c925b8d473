"""Have the box bring you back to your work later."""
