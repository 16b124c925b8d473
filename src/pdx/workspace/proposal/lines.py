"""Between a command as a person types it, and the list of words that config holds."""

import re
import shlex
from collections.abc import Sequence

from pdx.domain.errors import Invalid

_QUOTED = re.compile(r"""'[^']*'|"[^"$`\\]*"|\\.""")
_NEEDS_A_SHELL = re.compile(r"[|&;<>()$`*?\[{~#\n]|^\s*(\w+=|(cd|\.|!|exit|exec|export)(\s|$))")


def argv(line: str) -> tuple[str, ...]:
    """Its words, or a shell that runs it if it is more than words."""
    if _NEEDS_A_SHELL.search(_QUOTED.sub("''", line)):
        return ("sh", "-c", line)
    try:
        return tuple(shlex.split(line))
    except ValueError as error:
        raise Invalid(f"Cannot read the command {line!r}: {str(error).lower()}.") from None


def line(words: Sequence[str]) -> str:
    return words[2] if len(words) == 3 and tuple(words[:2]) == ("sh", "-c") else shlex.join(words)
