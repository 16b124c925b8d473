"""What a command reads when it is given `--stdin`."""

import json
import sys
from typing import Any, NoReturn

from pdx.domain.errors import Invalid
from pdx.system.text import read_limited


def text(what: str, limit: int) -> str:
    """Read it all before any transaction begins, so that a slow writer holds no lock."""
    if sys.stdin is None or sys.stdin.isatty():
        raise Invalid(f"--stdin needs {what} from a pipe, a file or a heredoc, not a terminal.")
    content = read_limited(sys.stdin.buffer, limit, f"Stdin ({what})", "limits.body_bytes")
    if not content.strip():
        raise Invalid(f"--stdin was given, but stdin is empty. Pipe {what} in.")
    return content


def json_object(what: str, limit: int) -> dict[str, Any]:
    fix = 'Send one object, such as {"summary": "Fixed the parser."}.'
    try:
        value = json.loads(text(what, limit), parse_constant=_not_json)
    except RecursionError:
        raise Invalid(f"Stdin ({what}) is nested too deeply. {fix}") from None
    except ValueError as error:
        raise Invalid(f"Stdin ({what}) is not JSON: {error}. {fix}") from None
    if not isinstance(value, dict):
        raise Invalid(f"Stdin ({what}) is JSON, but not an object. {fix}")
    return value


def _not_json(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a JSON value")
