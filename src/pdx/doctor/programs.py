"""The terminal, git and SQLite: that each is there, and new enough."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from pdx.config import terminal
from pdx.config.load import Config
from pdx.doctor.check import Check
from pdx.domain.errors import PdxError, ProcessError
from pdx.domain.launches import TMUX, ZELLIJ
from pdx.domain.records import GLOBAL, Scope
from pdx.harness.registry import choose, declaration
from pdx.hosts import terminals
from pdx.store.connection import SQLITE_CURE, SQLITE_VERSION, sqlite_fault
from pdx.system.paths import Paths
from pdx.system.requirements import programs

Env = Mapping[str, str]


def tools(env: Env, paths: Paths | None = None) -> Iterator[Check]:
    if paths and terminal.of_box(paths) == ZELLIJ:
        yield _zellij(paths, env)
    else:
        tmux = one(TMUX, env)
        other = tmux.status == "fail" and paths and terminals.instead_of_tmux(paths, env)
        yield replace(tmux, fix=f"{tmux.fix}\n{other}") if other else tmux
    yield one("git", env)
    if fault := sqlite_fault():
        yield Check("sqlite", "fail", fault, SQLITE_CURE)
    else:
        yield Check("sqlite", "ok", f"SQLite {SQLITE_VERSION}, with FTS5 and JSON.")


def wakes(config: Config, env: Env) -> Iterator[Check]:
    """Names the interactive roles that nothing could wake in Zellij."""
    if terminal.chosen(config) != ZELLIJ:
        return
    deaf = []
    for name, role in config.rules.roles.items():
        # What is wrong with a harness has a check of its own.
        with suppress(PdxError):
            if role.mode == "hitl":
                agent = config.agent(name, Scope(GLOBAL, "global"), config.paths.data)
                if not all(declaration(choose(it, env)).wakeable for it in agent.harnesses):
                    deaf.append(name)
    if deaf:
        from pdx.hosts.zellij.host import ZellijHost

        detail = f"A message cannot wake {', '.join(deaf)}, whose harness has no hooks."
        yield Check("wakes", "warn", detail, ZellijHost.cannot_type)


def _zellij(paths: Paths, env: Env) -> Check:
    from pdx.hosts.zellij.sessions import Zellij

    zellij = Zellij(paths, env)
    try:
        zellij.require()
        if (found := one(ZELLIJ, env)).status == "ok":
            zellij.check_config()
    except ProcessError as error:
        return Check(ZELLIJ, "fail", error.message, "Correct that, then run: pdx doctor")
    lacks = "It has no status line of the box's. For that, run: pdx status --watch"
    return replace(found, detail=f"{found.detail}\n{lacks}") if found.status == "ok" else found


def one(name: str, env: Env) -> Check:
    try:
        program = programs.find(name, env)
    except ProcessError as error:
        installer = "brew install" if sys.platform == "darwin" else "sudo apt install"
        fix = f"{programs.GET_ZELLIJ}." if name == ZELLIJ else f"Run: {installer} {name}"
        return Check(name, "fail", error.message, fix)
    if program.is_too_old:
        return Check(name, "fail", program.fault, program.cure)
    return Check(name, "ok", f"{program}.")
