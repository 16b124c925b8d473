"""Set how work in a repo is checked and landed."""
