"""Braces and globs. A quoted special character travels as a stand-in, so it stays literal."""

import glob as globbing
import os
import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice

from pdx.gate.budget import Budget, TooMuch, past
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


def braces(word: str, budget: Budget | None = None) -> list[str]:
    budget = budget or Budget()
    done: list[str] = []
    pending = [word]
    while pending:
        budget.check()
        word = pending.pop()
        if group := _GROUP.search(word):
            head, tail = word[: group.start()], word[group.end() :]
            choices = _choices(group[1])
            count = len(done) + len(pending) + len(choices)
            if count > _MOST:
                raise TooMuch(past(f"{_MOST:,} words from one word's braces"))
            budget.fits_text(count * (len(head) + len(tail)))
            pending += [head + choice + tail for choice in reversed(choices)]
        else:
            done.append(word)
    return done


def _choices(group: str) -> list[str]:
    if "," in group:
        return group.split(",")
    first, last = group.split("..")[:2]
    if len(first) == len(last) == 1:
        low, high = sorted((ord(first), ord(last)))
        return [quote(chr(code)) for code in range(low, high + 1)]
    return [first, SOME, last]


def glob(
    word: str, cwd: str, budget: Budget | None = None, sees: Callable[[str], bool] = bool
) -> list[str]:
    """The matches on disk. `dir/*` is kept too: it means all of `dir`, whatever is there."""
    if not re.search(r"[*?]|\[.+\]", word) or not exact(word) or not exact(cwd):
        return [word]
    if word.count("*") > 4 and word.startswith("/"):
        raise TooMuch(past("4 wildcards in a glob from the root"))
    pattern = "".join(
        globbing.escape(_UNQUOTE[ord(char)]) if ord(char) in _UNQUOTE else char for char in word
    )
    found = _matches(pattern.replace("[^", "[!"), cwd, budget or Budget())
    seen = (match for match in found if sees(os.path.join(cwd, match)))
    matches = [quote(match) for match in sorted(islice(seen, _MOST))]
    everything = word.rstrip("/").rpartition("/")[2] in ("*", "**")
    return [word, *matches] if everything or not matches or len(matches) == _MOST else matches


def _matches(pattern: str, cwd: str, budget: Budget) -> Iterator[str]:
    """One directory at a time, so that a search which finds nothing can be stopped."""
    head, slash, tail = pattern.rpartition("/")
    tops = _matches(head, cwd, budget) if globbing.has_magic(head) else [head]
    for top in tops:
        budget.check()
        yield from globbing.iglob(globbing.escape(top) + slash + tail, root_dir=cwd)
