"""Braces and globs. A quoted special character travels as a stand-in, so it stays literal."""

import glob as globbing
import re
from functools import cache
from itertools import islice

from pdx.gate.findings import Unclear
from pdx.gate.shell.state import SOME, exact

BREAK = "\ufdd3"
_SPECIAL = "*?[]{},~"
_UNQUOTE = {0xFDE0 + index: char for index, char in enumerate(_SPECIAL)}
_GROUP = re.compile(r"\{([^{}]*,[^{}]*|-?\w+\.\.-?\w+(?:\.\.-?\d+)?)\}")
_MOST = 1000


@cache
def _table(special: str) -> dict[int, int]:
    return {ord(char): 0xFDE0 + _SPECIAL.index(char) for char in special}


def quote(text: str, special: str = _SPECIAL) -> str:
    return text.translate(_table(special))


def unquote(text: str) -> str:
    return text.translate(_UNQUOTE)


def braces(word: str) -> list[str]:
    done: list[str] = []
    pending = [word]
    while pending:
        word = pending.pop()
        if group := _GROUP.search(word):
            head, tail = word[: group.start()], word[group.end() :]
            pending += [head + choice + tail for choice in reversed(_choices(group[1]))]
        else:
            done.append(word)
        if len(done) + len(pending) > _MOST:
            raise Unclear("its braces expand to too many words")
    return done


def _choices(group: str) -> list[str]:
    if "," in group:
        return group.split(",")
    first, last = group.split("..")[:2]
    if len(first) == len(last) == 1:
        low, high = sorted((ord(first), ord(last)))
        return [quote(chr(code)) for code in range(low, high + 1)]
    return [first, SOME, last]


def glob(word: str, cwd: str) -> list[str]:
    """The matches on disk. `dir/*` is kept too: it means all of `dir`, whatever is there."""
    if not re.search(r"[*?]|\[.+\]", word) or not exact(word) or not exact(cwd):
        return [word]
    if word.count("*") > 4 and word.startswith("/"):
        raise Unclear("a glob is too wide to follow")
    pattern = "".join(
        globbing.escape(_UNQUOTE[ord(char)]) if ord(char) in _UNQUOTE else char for char in word
    )
    found = globbing.iglob(pattern.replace("[^", "[!"), root_dir=cwd)
    matches = [quote(match) for match in sorted(islice(found, _MOST))]
    everything = word.rstrip("/").rpartition("/")[2] in ("*", "**")
    return [word, *matches] if everything or not matches or len(matches) == _MOST else matches
