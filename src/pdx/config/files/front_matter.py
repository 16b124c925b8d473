"""Markdown that opens with YAML between two lines of `---`, as a SKILL.md does."""

import re
from typing import Any

from pdx.domain.errors import Invalid
from pdx.domain.text import one_line

_BLOCK = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+):(.*(?:\n(?![\w-]+:|#).*)*)", re.MULTILINE)


def split(text: str, what: str) -> tuple[dict[str, Any], str]:
    """Its fields, and the text under them. Every plain value is a string, even `no` or `1.10`."""
    import yaml

    if not (found := _BLOCK.match(text)):
        if re.match(r"\s*---[ \t]*\n", text):
            raise Invalid(f"The front matter of {what} never ends. Put a line of --- under it.")
        return {}, text
    try:
        fields = _load(found[1])
    except yaml.YAMLError as error:
        # People write prose with colons and no quotes, and the harnesses take it.
        if not (fields := dict(map(_field, _FIELD.finditer(found[1])))):
            problem = one_line(str(getattr(error, "problem", None) or error), 200)
            raise Invalid(
                f"The front matter of {what} is not YAML: {problem}. Write `key: value` lines."
            ) from None
    if not isinstance(fields or {}, dict):
        raise Invalid(f"The front matter of {what} has no keys. Write `key: value` lines.")
    return fields or {}, text[found.end() :]


def _field(found: re.Match[str]) -> tuple[str, Any]:
    import yaml

    try:
        return found[1], _load(found[0])[found[1]]
    except (yaml.YAMLError, TypeError, KeyError):
        return found[1], " ".join(found[2].split())


def _load(text: str) -> Any:
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)
    except RecursionError:
        raise yaml.YAMLError("it nests too deeply") from None
