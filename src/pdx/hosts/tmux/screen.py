"""Whether a typed line would land on an empty prompt. When in doubt, it would not."""

import re
from dataclasses import dataclass

_FRAME = " │┃|\xa0"
_PROMPT = r"(?:[>$#%❯›»]{1,3}|[\w.-]+>)"
_BARE_PROMPT = re.compile(_PROMPT)
_DRAFT = re.compile(r"(?:[>❯›»]|[\w.-]+>)\s+\S")
_CHOICE = re.compile(
    r"(?:\by(?:es)?\s*/\s*no?\b\W*|(?:enter|return|any key|esc) to \w+.*|press \w+.*)$", re.I
)


@dataclass(frozen=True)
class Screen:
    lines: tuple[str, ...]
    cursor_x: int
    cursor_y: int
    cursor_shown: bool

    def is_at_empty_prompt(self) -> bool:
        here, above = self._line(self.cursor_y), self._line(self.cursor_y - 1)
        below = [self._line(y) for y in range(self.cursor_y + 1, len(self.lines))]
        if any(_CHOICE.search(line) for line in (above, *below)):
            return False
        if here:
            # Text right under the prompt is a draft whose first line is empty.
            continues = bool(below) and any(map(str.isalnum, below[0]))
            return bool(_BARE_PROMPT.fullmatch(here)) and not continues
        # A blank line can also be the last line of a draft, or the line under a question.
        said = next(filter(None, map(self._line, range(self.cursor_y, -1, -1))), "")
        asked = said.endswith("?") or _CHOICE.search(said) or _DRAFT.match(said)
        return self.cursor_shown and self.cursor_x == 0 and not asked and not any(below)

    def holds_only(self, text: str) -> bool:
        """Whether `text` sits unsent before the cursor, as it does if its Enter was dropped."""
        wanted = "".join(text.split())
        typed = ""
        for y in range(self.cursor_y, -1, -1):
            if not self._line(y):
                return False
            typed = "".join(self._line(y).split()) + typed
            if len(typed) >= len(wanted):
                break
        prompt = typed.removesuffix(wanted)
        return typed.endswith(wanted) and (not prompt or bool(_BARE_PROMPT.fullmatch(prompt)))

    def _line(self, y: int) -> str:
        return self.lines[y].strip(_FRAME) if 0 <= y < len(self.lines) else ""
