"""Which commands a model that is not local may run, in a box with a local-only repo.

The store withholds that repo's text from whatever reads it. But a command may also read a file or
run git, so one that is not listed here is refused.
"""

from collections.abc import Callable, Iterator
from typing import Any

from pdx.cli.framework.tree import named
from pdx.cli.shared import context
from pdx.cli.shared.caller import not_local
from pdx.domain.records import Scope
from pdx.store.graph import pieces
from pdx.store.records import local_work, scopes, tasks
from pdx.store.transaction import Tx

Params = dict[str, Any]


# These print nothing but what the store and the config hold, and copy no stored text elsewhere.
STORE_ONLY = named(
    pithos="""briefing, events tail, graph inspect, inbox, monitor add, monitor list,
        monitor remove, reply, run cleanup, run inspect, run interrupt, run timeout,
        scope archive, scope list, scope upsert, search, task artifact add, task artifact list,
        task artifact reject, task artifact show, task cancel, task claim, task complete,
        task enqueue, task fail, task heartbeat, task inspect, task replay, wakeup add,
        wakeup list, wakeup remove, propose, suggest, zoom""",
    pdx="""add, approvals, budget show, cost, daemon status, demote, graph, hook,
        host list, intake, mcp, monitor add, monitor list, monitor remove, notify test, pause,
        promote, recipe list, recipe run, recipe show, repo list, report, run kill, run list,
        schedule add, schedule list, schedule remove, search, show, status,
        proposal list, proposal show, suggestion list,
        task cancel, task kill, task list, task replay, tell""",
)


def _tasksnamed(tx: Tx, params: Params) -> Iterator[str]:
    given = params.get("task") or params["task_id"]
    return (tasks.resolve(tx, each).id for each in ([given] if isinstance(given, str) else given))


def _work(tx: Tx, params: Params) -> str | None:
    """It acts on a whole piece of work, and reads or rewrites what that holds."""
    ids = (id for each in _tasksnamed(tx, params) for id in (each, *pieces.of(tx, each).ids))
    return next((id for id in ids if tx.subjects and tx.subjects.work(id)), None)


def _task(tx: Tx, params: Params) -> str | None:
    return next((id for id in _tasksnamed(tx, params) if local_work.withholds_task(tx, id)), None)


def _directory(tx: Tx, params: Params) -> str | None:
    if (given := params["directory"]) is None:
        return None
    path = scopes.real_path(given)
    scope = scopes.find(tx, given) or scopes.at(tx, path) or Scope(path, "repo", path)
    return path if local_work.is_local_only(tx, scope) else None


def _checks_its_own(tx: Tx, params: Params) -> None:
    """It calls `caller.require_readable` once it knows which run is meant."""


# Each gives the withheld thing that the arguments name, if they name one.
CHECKED: dict[str, Callable[[Tx, Params], str | None]] = {
    "pdx diff": _work,
    "pdx repo add": _directory,
    "pdx run transcript": _checks_its_own,
    "pdx send-back": _work,
    "pdx task drop": _work,
    "pdx task edit": _work,
    "pdx undo": _work,
    "pithos remember": _directory,
    "pithos task supersede": _task,
}


def admit(command: str, params: Params) -> None:
    """For a command that a run, or another caller with a model, is about to start."""
    if command in STORE_ONLY or not context.has_local_only_repo(command.partition(" ")[0]):
        return
    store = context.store() if command.startswith("pdx ") else context.pithos_store()
    with store.read() as tx:
        if tx.screen is None:
            return
        if command not in CHECKED:
            raise not_local(f"`{command}` could show a local-only repo's text")
        if found := CHECKED[command](tx, params):
            raise not_local(f"{found} is local only")
