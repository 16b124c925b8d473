"""Characters that a person reading a diff would miss, and a model would not."""

import re
import unicodedata

from pdx.domain.errors import Invalid

_UNSEEN_CATEGORIES = frozenset({"Cc", "Cf", "Cn", "Co", "Cs", "Zl", "Zp"})
# Letters and marks that are drawn as nothing: fillers, joiners and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)


def _is_hidden(character: str) -> bool:
    if character in "\n\t":
        return False
    return unicodedata.category(character) in _UNSEEN_CATEGORIES or bool(_BLANK.match(character))


def visible(text: str) -> str:
    return "".join(f"<U+{ord(each):04X}>" if _is_hidden(each) else each for each in text)


def require_visible(what: str, text: str) -> None:
    for number, line in enumerate(text.split("\n"), 1):
        if found := next(filter(_is_hidden, line), None):
            raise Invalid(
                f"Line {number} of {what} has the character {visible(found)}, which the person "
                "could not see in the diff. Take it out."
            )
