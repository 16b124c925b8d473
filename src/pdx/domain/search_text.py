"""Text as search sees it: what is indexed, what a query asks for, and what a hit shows.

Chinese, Japanese and their like put no space between words, so each character and each pair of
neighbours is a word of its own. A run of any length is then a phrase of those.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice, pairwise
from typing import Any

from pdx.domain.text import one_line

# Of a longer text only the two ends are searched, so that no write holds the lock for long.
HEAD_BYTES, TAIL_BYTES = 768 << 10, 256 << 10
MOST_TERMS = 24
_LONGEST_TERM = 200
_MOST_VALUES = 100_000
_SNIPPET, _LEAD = 200, 50

_UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3005-\u3007\u3041-\u3096\u309d-\u309f"
    "\u30a1-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\uf900-\ufaff"
    "\U00020000-\U000323af"
)
_COMMON = """a about add after all also an and any are as at be been before but by can could details
    did do does done each fix for from get had has have how i if in into is it its just make may me
    more must my need new no not now of on once one only or other our out please should so some
    task than that the their them then there these they this to too up us use used using was we were
    what when where which while who why will with without work would you your"""
_STOPWORDS = frozenset(_COMMON.split())


def searched_part(text: str) -> str:
    if len(text) * 4 > HEAD_BYTES + TAIL_BYTES:
        data = text.encode(errors="replace")
        if len(data) > HEAD_BYTES + TAIL_BYTES:
            return (data[:HEAD_BYTES] + b"\n" + data[-TAIL_BYTES:]).decode(errors="ignore")
    return text


def indexed(text: str) -> str:
    """The text, spelled so that SQLite's tokenizer finds the words in it."""
    text = searched_part(text)
    if text.isascii():
        return text
    return _runs().sub(_spaced, searched_part(unicodedata.normalize("NFKC", text)))


def terms(query: str) -> list[str]:
    """The words and "quoted phrases" of a query. Nothing else in it is syntax."""
    found = re.findall(r'"([^"]*)"|([^\s"]+)', unicodedata.normalize("NFKC", query[:20_000]))
    pieces = ((phrase or word)[:_LONGEST_TERM].strip() for phrase, word in found)
    return [*dict.fromkeys(p for p in pieces if any(map(str.isalnum, p)))][:MOST_TERMS]


def loose_terms(query: str) -> list[str]:
    """What to look for once nothing has all of a query. A path or a phrase still stays whole."""
    loose = []
    for term in terms(query):
        is_sentence = not term.isascii() and _runs().search(term) and len(term) > 3
        loose += keywords(term) if is_sentence and f'"{term}"' not in query else [term]
    return [*dict.fromkeys(t for t in loose if t.lower() not in _STOPWORDS)][:MOST_TERMS]


def keywords(text: str) -> list[str]:
    """The words that might tell this text from others, in order."""
    text = text.lower()
    if not text.isascii():
        text = _runs().sub(_telling_pairs, unicodedata.normalize("NFKC", text))
    found = re.findall(r"[^\W_]{2,40}", text)
    return [*dict.fromkeys(word for word in found if word not in _STOPWORDS)]


def phrase(term: str) -> str:
    """A term as an FTS5 string, in which no character is an operator."""
    return '"' + re.sub('["\0]', " ", indexed(term)) + '"'


def prose(value: Any) -> str:
    """What a JSON result says, without its keys and brackets. Its summary comes first."""
    return "\n".join(islice(_leaves(value), _MOST_VALUES))


def snippet(text: str, wanted: Sequence[str]) -> str:
    """A line from where most of the terms are."""
    text = unicodedata.normalize("NFC", searched_part(text))
    if not marks(text, wanted, 1):
        text = unicodedata.normalize("NFKC", text)
    found = marks(text, wanted, 40)

    def variety(start: int) -> int:
        return len({text[a:b].lower() for a, b in found if start <= a < start + _SNIPPET - _LEAD})

    first = max((start for start, _ in found), key=variety, default=0)
    start = max(first - _LEAD, 0)
    if start:
        start = max(text.find(" ", start, first) + 1, start)
    line = one_line(text[start : start + 4 * _SNIPPET], _SNIPPET)
    return f"…{line}" if start else line


def marks(text: str, wanted: Sequence[str], most: int = 20) -> list[tuple[int, int]]:
    """Where the terms are, give or take case, accents and endings."""
    patterns = list(filter(None, map(_pattern, wanted)))
    found = re.finditer("|".join(patterns) or "(?!)", _unaccented(text), re.IGNORECASE)
    return [match.span() for match in islice(found, most)]


def _pattern(term: str) -> str:
    parts = re.findall(r"[^\W_]+", _unaccented(term))
    if not term.isascii() and _runs().search(term):
        return r"[\W_]*".join(parts)
    stems = (re.sub(r"(?i)(?<=\w{3})(ing|ed|ies|es|s|e|y|ions?)$", "", part) for part in parts)
    return "(?<![a-z0-9])" + r"[a-z]*[\W_]+".join(stems) + "[a-z]*" if parts else ""


def _unaccented(text: str) -> str:
    return text if text.isascii() else text.translate(_plain_letters())


@cache
def _plain_letters() -> dict[int, str]:
    latin = (*range(0xC0, 0x250), *range(0x1E00, 0x1F00))
    return {code: unicodedata.normalize("NFD", chr(code))[0] for code in latin}


@cache
def _runs() -> re.Pattern[str]:
    # Compiling these ranges takes milliseconds, which a command on ASCII text need not pay.
    return re.compile(f"[{_UNSPACED}]+")


def _spaced(found: re.Match[str]) -> str:
    run = found[0]
    return f" {''.join(f'{a} {a}{b} ' for a, b in pairwise(run))}{run[-1]} "


def _telling_pairs(found: re.Match[str]) -> str:
    # Hiragana is mostly grammar.
    stems = re.split("[\u3041-\u3096]+", found[0])
    return f" {' '.join(stem[at : at + 2] for stem in stems for at in range(len(stem) - 1))} "


def _leaves(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += [value[key] for key in sorted(value, key=lambda key: key != "summary")][::-1]
        elif isinstance(value, list):
            pending += value[::-1]
        elif value is not None and not isinstance(value, bool):
            yield str(value)
