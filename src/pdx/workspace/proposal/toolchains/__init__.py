"""One module for each way that projects are built. Its `plan(tree)` is None for other projects."""
