"""What a command reads when it is given `--stdin`."""

import json
import math
import sys
from typing import Any

from pdx.domain.errors import Invalid
from pdx.system.text import read_limited

# What is stored must stay easy to parse and print again.
_DEEPEST = 64
_BODY_LIMIT = "limits.body_bytes"


def text(what: str, limit: int, setting: str = _BODY_LIMIT, flag: str = "--stdin") -> str:
    """Read it all before any transaction begins, so that a slow writer holds no lock."""
    if sys.stdin is None or sys.stdin.isatty():
        raise Invalid(f"{flag} needs {what} from a pipe, a file or a heredoc, not a terminal.")
    content = read_limited(sys.stdin.buffer, limit, f"Stdin ({what})", setting)
    if not content.strip():
        raise Invalid(f"{flag} was given, but stdin is empty. Pipe {what} in.")
    return content


def body(given: str | None, from_stdin: bool, limit: int, setting: str = _BODY_LIMIT) -> str | None:
    """For a command that takes `--body` or `--stdin`."""
    if from_stdin and given is not None:
        raise Invalid("--body and --stdin conflict. Give the body one way.")
    return text("the task's body", limit, setting) if from_stdin else given


def json_object(what: str, limit: int) -> dict[str, Any]:
    fix = 'Send one object, such as {"summary": "Fixed the parser."}.'
    too_deep = Invalid(f"Stdin ({what}) is nested too deeply: over {_DEEPEST} levels. {fix}")
    try:
        value = json.loads(text(what, limit), parse_constant=_finite, parse_float=_finite)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise Invalid(f"Stdin ({what}) is not JSON: {error}. {fix}") from None
    if not isinstance(value, dict):
        raise Invalid(f"Stdin ({what}) is JSON, but not an object. {fix}")
    level: list[Any] = [value]
    for _ in range(_DEEPEST):
        groups = (group.values() if isinstance(group, dict) else group for group in level)
        level = [item for group in groups for item in group if isinstance(item, dict | list)]
    if level:
        raise too_deep
    return value


def _finite(word: str) -> float:
    if not math.isfinite(number := float(word)):
        raise ValueError(f"{word} is not a finite number")
    return number
