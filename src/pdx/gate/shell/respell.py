"""Where tree-sitter's grammar misreads bash, respell the line so that the two agree."""

import re
from itertools import pairwise

from tree_sitter import Node

SIMPLE = ("command", "declaration_command", "unset_command")
REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")

_NEW_LINE = re.compile(rb"\s*\n\s*(?=\\)")
_TIMED = re.compile(rb"time\s+(-p\s+)?(?=\(|(\{|!|if|for|while|until|case)\s)")

# The start and end of some bytes, and what to put there.
Edit = tuple[int, int, bytes]


def respelled(root: Node, source: bytes) -> bytes:
    """Respells the first misreading only, because what follows one may be misread because of it."""
    pending = [root]
    while pending:
        node = pending.pop()
        if edits := _edits(node, source):
            for start, end, text in sorted(edits, reverse=True):
                source = source[:start] + text + source[end:]
            break
        pending += reversed(node.children)
    return source


def _edits(node: Node, source: bytes) -> list[Edit]:
    start, kind = node.start_byte, node.type
    if kind == "word" and (lines := _NEW_LINE.match(source, start, node.end_byte)):
        # A line that starts with a backslash is taken for more words of the line before.
        return _insert(lines.end(), b"''")
    if kind == "test_command" and node.children[0].type == "[":
        # To bash `[` is a command like any other, so a `>` after it is a redirection.
        return [(start, start + 1, b"test")]
    if kind == "ERROR" and re.match(rb"\{[^\s{]", source[start : start + 2]):
        return _insert(start, b"''")
    if kind == "file_descriptor" and source.startswith(b"-", start):
        return _insert(start, b"''")
    if kind == "command" and (timed := _TIMED.match(source, start)):
        return [(start, timed.end(), b"")]
    if kind in (*SIMPLE, *REDIRECTS, "redirected_statement"):
        return _gaps(node, source)
    return []


def _insert(at: int, text: bytes) -> list[Edit]:
    return [(at, at, text)]


def _gaps(node: Node, source: bytes) -> list[Edit]:
    """The grammar can skip a lone `-`, and the line break that ends a command."""
    for left, right in pairwise(node.children):
        gap = source[left.end_byte : right.start_byte]
        if b"-" in gap:
            return _insert(left.end_byte + gap.index(b"-"), b"''")
        if node.type in (*SIMPLE, "file_redirect") and re.search(rb"(?<!\\)\n", gap):
            return _insert(left.end_byte, b";")
    return []
