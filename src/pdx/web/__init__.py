"""`pdx ui`: the control centre in a browser."""
