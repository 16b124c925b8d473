"""The name and the layout of a run's session."""

import re
from collections.abc import Iterator, Sequence

# The person's config says which plugins these two names stand for.
_TOP = 'pane size=1 borderless=true { plugin location="tab-bar"; }'
_BOTTOM = 'pane size=1 borderless=true { plugin location="status-bar"; }'
SHORTEST_NAME = 20
_LONGEST_NAME = 48
# The end of a run's name tells it from the others of its role.
_END = 10


def names(wanted: str, room: int) -> Iterator[str]:
    """Those to try, in order. None is longer than `room`."""
    for suffix in ("", *(f"-{number}" for number in range(2, 100))):
        longest = min(room, _LONGEST_NAME) - len(suffix)
        fitted = wanted if len(wanted) <= longest else wanted[: longest - _END] + wanted[-_END:]
        yield fitted + suffix


def of_run(title: str, argv: Sequence[str]) -> str:
    # Zellij expands `$` and `~` in a command, though not in its arguments.
    words = " ".join(map(_quoted, ["-c", 'exec "$@"', "sh", *argv]))
    name = _quoted(title)
    return f"""\
layout {{
    tab name={name} {{
        {_TOP}
        pane name={name} command="/bin/sh" focus=true {{ args {words}; }}
        {_BOTTOM}
    }}
    new_tab_template {{
        {_TOP}
        pane
        {_BOTTOM}
    }}
}}
"""


def _quoted(text: str) -> str:
    return '"' + re.sub(r"[^A-Za-z0-9 /._-]", lambda m: f"\\u{{{ord(m[0]):x}}}", text) + '"'
