"""The skills of the user dir: what there is, and the history of every change to them."""
