"""What programs do, one module per subject. Each adds its names to the registry."""

import os
import re

from pdx.domain.gate_rules import ORDINARY
from pdx.gate.call import Call
from pdx.gate.programs import (  # noqa: F401
    box,
    builtins,
    databases,
    development,
    files,
    find,
    git,
    interpreters,
    machine,
    network,
    packages,
    readers,
    services,
    shells,
    wrappers,
)
from pdx.gate.programs.builtins import assign
from pdx.gate.programs.registry import HANDLERS, Handler
from pdx.gate.shell.state import exact, known
from pdx.gate.situation import within

__all__ = ["assign", "is_known", "judge"]

_TOOL_DIRS = re.compile(r"/(node_modules/\.bin|\.?venv[^/]*/bin|vendor/bin)/[^/]+$")


def _handler(name: str) -> Handler | None:
    # python3.12, gcc-13, mkfs.ext4, Homebrew's gsed, and RM on a disk that ignores case.
    name = name.lower()
    plain = re.sub(r"-?[\d.]+$", "", name)
    family = "mkfs" if name.startswith(("mkfs.", "newfs")) else plain
    gnu = name[1:] if name in ("grm", "gsed", "gfind", "gtar", "gdd", "gtimeout", "gcp") else name
    return HANDLERS.get(name) or HANDLERS.get(family) or HANDLERS.get(gnu)


def is_known(name: str) -> bool:
    return _handler(name) is not None


def judge(call: Call) -> None:
    call.flag(ORDINARY)
    program = call.argv[0]
    handler = _handler(call.name)
    if not known(program) or not exact(call.name):
        call.unseen_code()
    elif handler and call.args in (["--version"], ["--help"]) and "/" not in program:
        return
    elif "/" in program:
        _by_path(call, handler)
        return
    if handler:
        handler(call)
    elif call.from_project:
        development.project_tool(call)
    elif call.args not in (["--version"], ["--help"]):
        call.flag("unknown-program")


def _by_path(call: Call, handler: Handler | None) -> None:
    path = call.resolve(call.argv[0])
    # A link is the program that it points at, whatever it is called.
    handler = handler or _handler(os.path.basename(path))
    own = within(path, call.where.root) or path in call.inquiry.written
    if not handler or (own and not _TOOL_DIRS.search(call.resolve(call.argv[0], follow=False))):
        shells.executable(call, call.argv[0])
    (handler or development.project_tool)(call)
