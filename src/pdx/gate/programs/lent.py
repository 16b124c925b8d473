"""A run outside the sandbox, such as Pandora, at work in a worktree that confined code wrote."""

import os
from collections.abc import Iterator

from pdx.gate.call import Call, options
from pdx.gate.programs.registry import HANDLERS, name_set
from pdx.gate.shell.state import known
from pdx.gate.situation import within

# The tables of the programs that load code or settings from the files around them.
_LOADING = name_set("development git interpreters packages shells toolchains")
# At the top of a worktree these open no file of it. The others run a nested repo's settings.
_OF_HISTORY = name_set("log show rev-parse rev-list merge-base ls-tree cat-file")


def judge(call: Call) -> None:
    if call.where.confinement:
        return
    for spelling in _sources(call):
        if "worktrees" in f"{call.state.cwd}/{spelling}" and (top := _lent(call, spelling)):
            if call.name != "git" or not _only_history(call, top):
                call.flag("out-of-sandbox", f"in {top}. `pdx diff TASK` reads it safely")
            return


def _sources(call: Call) -> Iterator[str]:
    """The paths from which it may take code."""
    if "/" in call.argv[0]:
        yield call.argv[0]
    handler = HANDLERS.get(call.name)
    if not handler or handler.__module__.rpartition(".")[2] in _LOADING:
        yield from (".", *(arg.rpartition("=")[2] for arg in call.args))


def _lent(call: Call, spelling: str) -> str | None:
    home = f"{call.where.data}/worktrees"
    for path in (call.resolve(spelling, follow=False), call.resolve(spelling)):
        if known(path) and path.startswith(f"{home}/"):
            name = path[len(home) + 1 :].partition("/")[0]
            is_own = within(call.where.root, f"{home}/{name}")
            if not is_own and os.path.lexists(f"{home}/.{name}.lent"):
                return f"{home}/{name}"
    return None


def _only_history(call: Call, top: str) -> bool:
    own = options(call.args, "-C -c", stop=True)
    is_plain = own.flags.keys() <= {"-C", "--no-pager"} and "/" not in call.argv[0]
    at_top = call.inside(*own.values("-C")).cwd == top
    return is_plain and at_top and "".join(own.operands[:1]) in _OF_HISTORY
