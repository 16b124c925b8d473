"""Cuts text into messages that Discord accepts, without breaking a code block."""

import re
from collections.abc import Iterable, Iterator

from pdx.integrations.discord.limits import TEXT_UNITS

_BLOCK = re.compile(r"(`{3,8})([\w+#.-]{0,20}\n)?(.*?)(?:\1|\Z)", re.DOTALL)


def units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def clip(text: str, limit: int) -> str:
    """The longest start of the text that fits. It never ends in half a character."""
    return text[:limit].encode("utf-16-le", "replace")[: 2 * limit].decode("utf-16-le", "ignore")


def split(text: str, limit: int = TEXT_UNITS) -> list[str]:
    """A block that fits in a message stays whole. A longer one is closed and opened again."""
    parts = _pack(_pieces(text, limit), limit)
    return [part.lstrip("\n").rstrip() for part in parts if part.strip()]


def _pieces(text: str, limit: int) -> Iterator[str]:
    position = 0
    for block in _BLOCK.finditer(text):
        yield from _lines(text[position : block.start()], limit)
        position = block.end()
        if units(block[0]) <= limit:
            yield block[0]
            continue
        opening, closing = block[1] + (block[2] or "\n"), f"\n{block[1]}"
        room = limit - units(opening + closing)
        for code in _pack(_lines(block[3], room), room):
            yield opening + code.removesuffix("\n") + closing
    yield from _lines(text[position:], limit)


def _lines(text: str, limit: int) -> Iterator[str]:
    for line in text.splitlines(keepends=True):
        start = 0
        while start < len(line):
            piece = clip(line[start : start + limit], limit)
            if start + len(piece) < len(line):
                piece = piece[: piece.rfind(" ") + 1] or piece
            yield piece
            start += len(piece)


def _pack(pieces: Iterable[str], limit: int) -> Iterator[str]:
    part, size = "", 0
    for piece in pieces:
        if size + units(piece) > limit:
            yield part
            part, size = "", 0
        part, size = part + piece, size + units(piece)
    yield part
