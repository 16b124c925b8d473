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
    lent,
    machine,
    network,
    packages,
    patches,
    processes,
    readers,
    services,
    shells,
    toolchains,
    wrappers,
)
from pdx.gate.programs.registry import HANDLERS
from pdx.gate.shell.state import exact, known
from pdx.gate.situation import within

_TOOL_DIRS = re.compile(r"/(node_modules/\.bin|\.?venv[^/]*/bin|vendor/bin)/[^/]+$")


def _table_name(name: str) -> str | None:
    # python3.12, gcc-13, mkfs.ext4, Homebrew's gsed, and RM on a disk that ignores case.
    name = name.lower()
    family = "mkfs" if name.startswith(("mkfs.", "newfs")) else re.sub(r"-?[\d.]+$", "", name)
    gnu = name[1:] if name in ("grm", "gsed", "gfind", "gtar", "gdd", "gtimeout", "gcp") else name
    return next((each for each in (name, family, gnu) if each in HANDLERS), None)


def is_known(name: str) -> bool:
    return _table_name(name) is not None


def judge(call: Call) -> None:
    call.flag(ORDINARY)
    if call.where.is_screened:
        call.keep_from_local_only()
    program = call.argv[0]
    typed = os.path.basename(program)
    call.name = _table_name(typed) or typed
    lent.judge(call)
    if not known(program) or not exact(typed):
        call.unseen_code()
    elif "/" in program:
        _by_path(call)
    elif call.args in (["--version"], ["--help"]) and call.name not in ("shutdown", "reboot"):
        return
    elif call.name in HANDLERS:
        HANDLERS[call.name](call)
    elif call.from_project:
        development.project_tool(call)
    else:
        call.flag("unknown-program")
        development.handed_on(call)
    toolchains.answer(call)


def _by_path(call: Call) -> None:
    program = call.argv[0]
    path = call.resolve(program)
    if call.name not in HANDLERS:
        # A link is the program that it points at, whatever it is called.
        call.name = _table_name(os.path.basename(path)) or call.name
    handler = HANDLERS.get(call.name)
    own = within(path, call.where.root) or path in call.inquiry.written
    if not handler or (own and not _TOOL_DIRS.search(call.resolve(program, follow=False))):
        is_script = shells.executable(call, program)
        # The project's own `bin/init` is not the system's.
        handler = None if is_script and call.name not in ("pdx", "pithos") else handler
    (handler or development.project_tool)(call)
