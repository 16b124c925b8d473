"""Outside text, made safe to show."""

import re

# Control characters but tab and newline, bidi overrides, and bytes that were never text.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Text that a terminal will show and never obey."""
    return _UNSAFE.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, limit: int | None = None) -> str:
    line = printable(" ".join(text.split()))
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


def both_ends(text: str, limit: int, gap: str = " … ") -> str:
    """Its start, and more of its end: a log fails there, and a question is asked there."""
    if len(text) <= limit:
        return text
    start = limit // 4
    return f"{text[:start]}{gap}{text[start - limit :]}"


def fence_for(text: str) -> str:
    """More backticks than the text has in a row, so that it cannot close its block."""
    return "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])


def fenced(text: str) -> list[str]:
    fence = fence_for(text)
    return [fence, text.rstrip("\n"), fence]


def nearest(word: str, known: list[str]) -> str:
    """A sentence that offers the closest valid spelling, or else all of them."""
    from difflib import get_close_matches

    close = get_close_matches(word, known, n=1, cutoff=0.6)
    if close:
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(known)}." if known else ""
