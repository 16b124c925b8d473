"""The store as a folder of linked Markdown."""
