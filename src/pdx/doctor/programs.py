"""tmux, git and SQLite: that each is there, and new enough."""

import sys
from collections.abc import Iterator, Mapping

from pdx.doctor.check import Check
from pdx.domain.errors import ProcessError
from pdx.store.connection import SQLITE_CURE, SQLITE_VERSION, sqlite_fault
from pdx.system.requirements import programs

Env = Mapping[str, str]


def tools(env: Env) -> Iterator[Check]:
    for name in programs.FLAGS:
        yield _program(name, env)
    if fault := sqlite_fault():
        yield Check("sqlite", "fail", fault, SQLITE_CURE)
    else:
        yield Check("sqlite", "ok", f"SQLite {SQLITE_VERSION}, with FTS5 and JSON.")


def _program(name: str, env: Env) -> Check:
    try:
        program = programs.find(name, env)
    except ProcessError as error:
        installer = "brew install" if sys.platform == "darwin" else "sudo apt install"
        return Check(name, "fail", error.message, f"Run: {installer} {name}")
    if program.is_too_old:
        return Check(name, "fail", program.fault, program.cure)
    return Check(name, "ok", f"{program}.")
