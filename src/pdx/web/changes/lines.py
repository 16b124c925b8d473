"""One file's patch as numbered lines, coloured by Pygments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import PurePosixPath
from typing import Literal

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.util import ClassNotFound

from pdx.domain.text import printable

Kind = Literal["added", "removed", "same", "hunk", "meta"]

PAGE = 5000
# A lexer can take very long over a minified line, and colour would not make it readable.
_LONGEST_COLOURED = 1000
_LARGEST_REMEMBERED = 100_000
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_KINDS: dict[str, Kind] = {"+": "added", "-": "removed", "\\": "meta"}
_TELLING_HEADERS = ("old mode", "new mode", "new file mode 1007", "new file mode 12")


@dataclass
class Line:
    kind: Kind
    text: str
    old: int | None = None
    new: int | None = None
    is_crlf: bool = False


@dataclass(frozen=True)
class Page:
    lines: list[Line]
    # Where the next page starts, if there is one.
    more: int | None
    # Only then do line endings tell the reader anything.
    has_mixed_endings: bool


def page(patch: str, path: str, start: int = 0) -> Page:
    return (_remembered if len(patch) <= _LARGEST_REMEMBERED else _page)(patch, path, start)


def _page(patch: str, path: str, start: int) -> Page:
    every = list(_parse(patch))
    shown, end = every[start : start + PAGE], start + PAGE
    if lexer := _lexer(PurePosixPath(path).name):
        for is_header, hunk in groupby(shown, lambda line: line.kind == "hunk"):
            if not is_header:
                _colour(list(hunk), lexer)
    endings = {line.is_crlf for line in every if line.old or line.new}
    return Page(shown, end if end < len(every) else None, len(endings) > 1)


# A live page is rendered again at each change, and most of its patches stay the same.
_remembered = lru_cache(maxsize=512)(_page)


def _parse(patch: str) -> Iterator[Line]:
    old = new = 0
    in_hunk = False
    for raw in patch.removesuffix("\n").split("\n"):
        text = printable(raw.removesuffix("\r"))
        if found := _HUNK.match(raw):
            old, new, in_hunk = int(found[1]), int(found[2]), True
            yield Line("hunk", text)
        elif not in_hunk or raw.startswith("diff "):
            in_hunk = False
            if raw.startswith(_TELLING_HEADERS):
                yield Line("meta", text)
        else:
            kind = _KINDS.get(raw[:1], "same")
            was, stays = kind in ("same", "removed"), kind in ("same", "added")
            numbers = (old if was else None, new if stays else None)
            yield Line(kind, text[1:], *numbers, raw.endswith("\r"))
            old, new = old + was, new + stays


def _colour(hunk: list[Line], lexer: Lexer) -> None:
    """Each side is lexed apart, since only then is it code."""
    if any(len(line.text) > _LONGEST_COLOURED for line in hunk):
        return
    sides = [[line for line in hunk if line.old], [line for line in hunk if line.new]]
    texts = ["".join(f"{line.text}\n" for line in side) for side in sides]
    for side, text in zip(sides, texts, strict=True):
        coloured = highlight(text, lexer, HtmlFormatter(nowrap=True)).split("\n")[:-1]
        if len(coloured) == len(side):
            for line, html in zip(side, coloured, strict=True):
                line.text = Markup(html)


@lru_cache(maxsize=256)
def _lexer(name: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(name, stripnl=False)
    except ClassNotFound:
        return None
