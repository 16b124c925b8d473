"""The private clone in which confined code uses git, and the way back for its commits."""
