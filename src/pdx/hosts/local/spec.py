"""How a shim is started, and told what to run."""

import marshal
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pdx.config.harnesses import gather
from pdx.hosts import shim
from pdx.system.files import write_atomic

_OF_A_RUN = ("PITHOS_", "PDX_", *gather(lambda each: each.variables.session_prefixes))
# A server hands the environment that it started with to every shell, the person's own too. So
# it gets places, locale and terminal, and nothing that may be a key. A run brings its own.
_PLAIN = (
    *("HOME", "USER", "LOGNAME", "SHELL", "PATH", "TMPDIR", "LANG", "LANGUAGE", "TZ"),
    *("TERM", "TERMINFO", "TERMINFO_DIRS", "COLORTERM", "EDITOR", "VISUAL", "PAGER", "ZDOTDIR"),
    *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS"),
    *("TMUX", "TMUX_PANE", "TMUX_TMPDIR", "LD_LIBRARY_PATH", "LOCALE_ARCHIVE", "LOCPATH"),
)
_PLAIN_PREFIXES = ("LC_", "XDG_")


def plain(env: Mapping[str, str]) -> dict[str, str]:
    """What a terminal's server may be given."""
    return {k: v for k, v in env.items() if k in _PLAIN or k.startswith(_PLAIN_PREFIXES)}


def without_run_variables(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if not name.startswith(_OF_A_RUN)}


def shim_argv(action: str, path: Path | str) -> list[str]:
    return [
        sys.executable,
        "-IS",
        str(Path(shim.__file__).with_name("__main__.py")),
        action,
        str(path),
    ]


def write_spec(path: Path, argv: Sequence[str], env: Mapping[str, str], **more: Any) -> None:
    """Everything travels as bytes, since the shim may run in another locale."""
    spec = {key: os.fsencode(v) if isinstance(v, Path) else v for key, v in more.items()}
    spec["argv"] = [os.fsencode(word) for word in argv]
    spec["env"] = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
    write_atomic(path, marshal.dumps(spec))
