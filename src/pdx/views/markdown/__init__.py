"""The views of `pithos` as Markdown, which is what agents read.

Outside text is either squeezed onto one line or fenced, so it cannot pass for the view's own.
"""
