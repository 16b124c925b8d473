"""Whether two titles say the same thing.

A repeat that is missed costs the person a click, and a wrong merge loses a bug. So the same words
must come in the same order: "USD to EUR" is not "EUR to USD".
"""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence

# "The test is flaky" is "flaky test", and "typo in the README" is "README typo".
_JOINTS = {"is": "is", "are": "is", "in": "in", "of": "in"}
_FILLER = frozenset(("a", "an", "the", "has", "have", "do", "does", "there", "please"))
_OPENERS = ("fix", "bug", "todo")
# The punctuation of prose. Any other tells two names from code apart, as in `_load` and `load`.
_BEFORE, _AFTER = "`'\"(", "`'\"(),.:;!?"
_WITHIN = re.compile(r"(?<=[^\W\d])[-'](?=[^\W\d])|^-$")
_CONTRACTION = re.compile(r"(?i)\b(?:(can)(?:not|['\u2019]t)|(\w+)n['\u2019]t)\b")
_ORDINARY_WORD = re.compile(r"[A-Za-z][a-z]{2,}[,.:;!?]*|[A-Z]{3,}[,.:;!?]*")


def words(title: str) -> list[str]:
    """Without case, punctuation, filler and plurals. A name from code keeps its ending."""
    title = _CONTRACTION.sub(r"\1\2 not", unicodedata.normalize("NFKC", title))
    found = [word for chunk in title.split() if (word := _plain(chunk))]
    found = found[1:] if found and found[0] in _OPENERS else found
    # A title of nothing but filler is only ever itself.
    return found if set(found) - _JOINTS.keys() else title.casefold().split()


def are_alike(one: Sequence[str], other: Sequence[str]) -> bool:
    """Each is the `words` of a title."""
    # Turning drops only a joint. This spares a long title from being turned at each of its own.
    if abs(len(_joined(one)) - len(_joined(other))) > len(" in "):
        return False
    return _joined(other) in _readings(one, other) or _joined(one) in _readings(other, one)


def _plain(chunk: str) -> str:
    bare = chunk.lstrip(_BEFORE).rstrip(_AFTER) or chunk.strip("`")
    word = "".join(each for each in _WITHIN.sub("", bare.casefold()) if not _is_prose(each))
    if word in _FILLER and not chunk.startswith("`"):
        return ""
    is_ordinary = _ORDINARY_WORD.fullmatch(chunk) and word not in _JOINTS
    return re.sub(r"(?<=[a-z]{3})(?<![sp])s$|(?<=[aeiou]p)s$", "", word) if is_ordinary else word


def _is_prose(character: str) -> bool:
    """Such as a curly quote, or a Chinese full stop."""
    return not character.isascii() and unicodedata.category(character)[0] == "P"


def _readings(title: Sequence[str], other: Collection[str]) -> Iterator[str]:
    """As written, and turned round at each joint that the other lacks."""
    yield _joined(title)
    theirs = {_JOINTS.get(word) for word in other}
    for at, word in enumerate(title):
        if word in _JOINTS and _JOINTS[word] not in theirs:
            yield _joined([*title[at + 1 :], *title[:at]])


def _joined(title: Sequence[str]) -> str:
    """With no spaces, so that "time-out" is "timeout". But 1.2 is not 12."""
    spaced = " ".join(word for word in title if _JOINTS.get(word) != "is")
    return re.sub(r"(?<!\d) | (?!\d)", "", spaced)
