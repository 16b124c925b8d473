"""Which terminal holds the interactive runs. It imports no validator."""

from contextlib import suppress
from typing import TYPE_CHECKING

from pdx.domain.errors import ConfigError
from pdx.domain.launches import TMUX, ZELLIJ
from pdx.system.paths import Paths

if TYPE_CHECKING:
    from pdx.config.load import Config

_GLANCE_BYTES = 65536


def chosen(config: "Config") -> str:
    return str(config.settings.tables.get("supervisor", {}).get("terminal", TMUX))


def of_box(paths: Paths) -> str:
    """For `pdx open`, which starts the daemon before it loads the config if it can."""
    if not _may_name_zellij(paths):
        return TMUX
    from pdx.config.load import effective

    try:
        return chosen(effective(paths))
    except ConfigError:
        # The fault in the file is what to report, and not a missing tmux.
        return ZELLIJ


def _may_name_zellij(paths: Paths) -> bool:
    file, start = paths.user / "supervisor.toml", b""
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as opened:
                start = opened.read(_GLANCE_BYTES)
    # UTF-16 has a zero beside each letter.
    return len(start) == _GLANCE_BYTES or ZELLIJ.encode() in start.lower().replace(b"\0", b"")
