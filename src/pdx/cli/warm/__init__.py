"""The warm server: the same commands, run by processes that have already imported them."""
