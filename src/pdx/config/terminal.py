"""Which terminal holds the interactive runs. It imports no validator."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING

from pdx.domain.errors import ConfigError
from pdx.domain.launches import TMUX, ZELLIJ
from pdx.system.paths import Paths

if TYPE_CHECKING:
    from pdx.config.load import Config

_GLANCE_BYTES = 65536
_CHOICE = rb"(?m)^[^#\n]*terminal\W*zellij"


def chosen(config: "Config") -> str:
    return str(config.settings.tables.get("supervisor", {}).get("terminal", TMUX))


def of_box(paths: Paths) -> str:
    """For `pdx open`, which starts the daemon before it loads the config if it can."""
    start = _glance(paths)
    # UTF-16 has a zero beside each letter.
    text = start.lower().replace(b"\0", b"")
    if len(start) < _GLANCE_BYTES and ZELLIJ.encode() not in text:
        return TMUX
    from pdx.config.load import effective

    try:
        return chosen(effective(paths))
    except ConfigError:
        # The fault in the file is what to report, and not a missing terminal.
        return ZELLIJ if re.search(_CHOICE, text) else TMUX


def _glance(paths: Paths) -> bytes:
    file, start = paths.user / "supervisor.toml", b""
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as opened:
                start = opened.read(_GLANCE_BYTES)
    return start
