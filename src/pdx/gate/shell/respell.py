"""Where tree-sitter's grammar misreads bash, respell the line so that the two agree."""

import re
from itertools import pairwise

from tree_sitter import Node

SIMPLE = ("command", "declaration_command", "unset_command")
REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")

_DELIMITER = re.compile(rb"""(?:'[^']*'|"[^"]*"|[^\s;|&<>()])+""")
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
    if kind == "heredoc_start":
        return _heredoc(start, source)
    if kind == "word" and (lines := re.match(rb"\s*\n\s*(?=\\)", node.text or b"")):
        # A line that starts with a backslash is taken for more words of the line before.
        return _insert(start + lines.end(), b"''")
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
        if b"-" in gap and right.type != "heredoc_body":
            return _insert(left.end_byte + gap.index(b"-"), b"''")
        if node.type in (*SIMPLE, "file_redirect") and re.search(rb"(?<!\\)\n", gap):
            return _insert(left.end_byte, b";")
    return []


def _heredoc(start: int, source: bytes) -> list[Edit]:
    word = _DELIMITER.match(source, start)
    if not word:
        return []
    if source[word.end() : word.end() + 1] in (b"|", b"&", b">"):
        return _insert(word.end(), b" ")
    # The grammar ends a heredoc at any line that merely starts with its delimiter.
    bare = re.sub(rb"""['"\\]""", b"", word[0])
    tabs = rb"\t*" if source[:start].rstrip().endswith(b"<<-") else b""
    early = re.compile(rb"\n\s*?(%s)" % re.escape(bare)).search(source, word.end())
    end = re.compile(rb"\n%s(%s)(?=\n|\Z)" % (tabs, re.escape(bare))).search(source, word.end())
    if not early or not end or early.start(1) == end.start(1):
        return []
    fresh = b"END_%d_OF_%d" % (start, len(source))
    return [(*word.span(), fresh if bare == word[0] else b"'%s'" % fresh), (*end.span(1), fresh)]
