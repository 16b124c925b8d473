"""Keeps a served command within its run's reach. It runs outside the sandbox, on the run's word.

`limit` judges the arguments before the command starts, and `review` what it is about to commit.
"""

import os
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from pdx.cli.framework.typer_private import Context
from pdx.cli.link.served import is_remote, is_resident, refusal, setting
from pdx.cli.shared import context
from pdx.config.sections.sandbox import Sandbox
from pdx.domain.errors import Invalid
from pdx.domain.records import GLOBAL, Run, Scope
from pdx.domain.roles import ESCALATE, HOPE, Role
from pdx.store import link_calls
from pdx.store.graph import edges
from pdx.store.records import runs, scopes, tasks
from pdx.store.supervision import launches
from pdx.store.transaction import Tx

Params = dict[str, Any]
# The events of a task that is to be run on this run's word.
_ORDERS = ("task.created", "edit.reworded", "task.replayed")
# Whoever holds one of these passes on the person's verdict.
_JUDGING = ("design", "review")
# These get their file from `Link.open_file`, so the box opens nothing.
_SENT_FILES = {("pithos task artifact add", "image")}


def limit(tx: Tx, run: Run, ctx: Context, cwd: str) -> None:
    """Raises, or leaves each path in `ctx.params` as one that the box had on record."""
    params, cwd = ctx.params, _in_the_box(run, cwd)
    for param in ctx.command.params:
        name = param.name or ""
        if (given := params.get(name)) is None or given in ((), []):
            continue
        if param.metavar == "FILE" and (ctx.command_path, name) not in _SENT_FILES:
            raise refusal(f"`{param.opts[0]}`", "names a file for the box to open")
        if param.metavar == "DIR":
            params[name] = _known_directory(tx, cwd, _in_the_box(run, given)).canonical_path
        elif param.metavar == "SCOPE":
            kind, colon, path = given.partition(":")
            given = f"{kind}:{_in_the_box(run, path)}" if colon else given
            params[name] = _scope_id(tx, cwd, given)
    if check := _CHECKS.get(ctx.command_path):
        check(tx, run, params)


def review(run_id: str, tx: Tx, after_event: int) -> None:
    """Whichever command queued or reworded a task, it must stay in reach and run confined."""
    for task_id in link_calls.touched_tasks(tx, after_event, *_ORDERS):
        task = tasks.get(tx, task_id)
        if task.capability != ESCALATE:
            scope, claimants = scopes.get(tx, task.scope_id), tx.rules.claimants(task.capability)
            _require_place(tx, runs.get(tx, run_id), scope, "Queueing work")
            if not _confines_every_role(scope):
                _require_confined(tx, run_id, claimants, f"queue {task.capability} work")


def _in_the_box(run: Run, far_path: str) -> str:
    if not is_remote():
        return far_path
    from pdx.remote import record

    remote = record.read(files := context.paths().run_files(run.id))
    return remote.in_the_box(files, far_path) if remote else far_path


def _confines_every_role(scope: Scope) -> bool:
    """As a worktree does once a confined run has had it to edit."""
    if scope.kind != "worktree" or scope.canonical_path is None:
        return False
    from pdx.workspace import git

    return bool((loan := git.lent(Path(scope.canonical_path))) and loan.branch)


def _known_directory(tx: Tx, cwd: str, given: str) -> Scope:
    """The scope at or above it. The refusal is the same whatever is on the disk there."""
    start = Path(scopes.real_path(_absolute(cwd, given)))
    named = scopes.find(tx, _scope_id(tx, cwd, given))
    for scope in chain([named], (scopes.at(tx, place) for place in (start, *start.parents))):
        # A worktree is archived whenever it is swept away, but a repo only by the person.
        if scope and scope.canonical_path and (scope.parent_repo_path or not scope.archived_at):
            return scope
    raise Invalid(
        f"The box knows no repo at {given[:200]}, and a run {setting()} cannot add one. "
        "See those it does with `pithos scope list`, or ask the person to run: pdx repo add DIR"
    )


def _scope_id(tx: Tx, cwd: str, given: str) -> str:
    kind, colon, path = given.partition(":")
    found = scopes.find(tx, f"{kind}:{_absolute(cwd, path)}" if colon and path else given)
    return found.id if found else given


def _absolute(cwd: str, path: str) -> str:
    return path if path.startswith("~") else os.path.join(os.sep, cwd, path)


def _require_place(tx: Tx, run: Run, scope: Scope, doing: str) -> None:
    """A run in a repo stays in that repo. One in the global scope routes work to any."""
    own, repo = scopes.get(tx, run.scope_id).repo_path, scope.repo_path
    if own and repo != own:
        raise refusal(f"{doing} in {scope.id}", f"lies outside this run's repo, {own}")
    paths = context.paths()
    if repo and repo != own:
        for ours in (paths.user.resolve(), paths.data.resolve()):
            if Path(repo).is_relative_to(ours) or ours.is_relative_to(repo):
                raise refusal(f"{doing} in {scope.id}", "reaches the box's own config")


def _require_confined(tx: Tx, run_id: str, roles: Iterable[Role], doing: str) -> None:
    """An interactive role has a person to watch it, and Hope is a program that confines checks."""
    if is_remote() and not ((launch := launches.get(tx, run_id)) and launch.confined):
        return
    sandbox = context.config().section(Sandbox)
    for role in roles:
        is_agent = role.claims and role.name != HOPE
        if is_agent and role.mode == "afk" and not sandbox.confines(role.name, role.mode):
            raise Invalid(
                f"A run in the sandbox cannot {doing}, because {role.name} would act on it "
                "outside. Nothing was changed. Ask the person to do it, or to add "
                f"{role.name} to sandbox.roles in supervisor.toml."
            )


def _only_confined_listeners(tx: Tx, run: Run, params: Params) -> None:
    """A message may be passed on to a later run, or another role's."""
    _require_confined(tx, run.id, tx.rules.roles.values(), "send a message")


def _as_itself(tx: Tx, run: Run, params: Params) -> None:
    params["run"] = run.id


def _own_task(tx: Tx, run: Run, params: Params) -> None:
    """One that this run queued, or an earlier attempt at the same task."""
    task = tasks.get(tx, params["task_id"])
    author = runs.get(tx, task.created_by_run_id)
    same_work = run.last_task_id is not None and author.last_task_id == run.last_task_id
    if not (author.id == run.id or same_work or is_resident(tx, run)):
        raise refusal(f"Changing {task.id}", f"is not {run.id}'s own: {author.agent} queued it")


def _own_or_judged_task(tx: Tx, run: Run, params: Params) -> None:
    """A design or a review that the person rejects must stop what waits for it."""
    judges = run.task_id and tasks.get(tx, run.task_id).capability in _JUDGING
    if not (judges and params["task_id"] in edges.held_up_by(tx, run.task_id or "")):
        _own_task(tx, run, params)


def _known_scope(tx: Tx, run: Run, params: Params) -> None:
    """It may look a scope up, as prompts do before they queue work, and change none."""
    path = params["path"]
    scope = scopes.at(tx, path) if path and params["kind"] != GLOBAL else scopes.get(tx, GLOBAL)
    if scope is None or scope.archived_at or scope.kind != params["kind"]:
        raise refusal("Adding a scope", "would let agents work in a directory that the run chose")
    params |= {"parent_repo": scope.parent_repo_path, "description": None}


def _own_memory(tx: Tx, run: Run, params: Params) -> None:
    if params["everywhere"] or params["directory"]:
        scope = scopes.at(tx, params["directory"]) if params["directory"] else None
        _require_place(tx, run, scope or scopes.get(tx, GLOBAL), "Remembering")


def _readable_transcript(tx: Tx, run: Run, params: Params) -> None:
    """A resident repairs other runs' work. Hope shows only what confined checks have printed."""
    wanted = runs.resolve(tx, params["run_id"] or run.id)
    params["run_id"] = wanted.id
    if wanted.id == run.id:
        return
    if not is_resident(tx, run):
        raise refusal("Another run's transcript", "is one of that run's files")
    launch = launches.get(tx, wanted.id)
    if wanted.agent != HOPE and not (launch and launch.confined):
        raise refusal(f"The transcript of {wanted.id}", "may show what lies outside")


def _not_from_afar(tx: Tx, run: Run, params: Params) -> None:
    if is_remote():
        raise refusal("A monitor", "would run on the box's machine, and not where your files are")


def _no_revoking(tx: Tx, run: Run, params: Params) -> None:
    if params["revoke"] is not None:
        raise refusal("`--revoke`", "is the person's to run")


_CHECKS: dict[str, Callable[[Tx, Run, Params], None]] = {
    "pdx approvals": _no_revoking,
    "pdx hook": _as_itself,
    "pdx run transcript": _readable_transcript,
    "pdx tell": _only_confined_listeners,
    "pithos monitor add": _not_from_afar,
    "pithos remember": _own_memory,
    "pithos scope upsert": _known_scope,
    "pithos task cancel": _own_or_judged_task,
    "pithos task supersede": _own_task,
}
