import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypedDict

import typer

from pdx.cli.shared import caller, context, output
from pdx.cli.shared.task_flags import TaskPrefix
from pdx.domain.errors import Invalid, PdxError
from pdx.domain.text import one_line, printable
from pdx.store.records import runs, scopes, validation
from pdx.store.supervision import launches
from pdx.system.masking import known

if TYPE_CHECKING:
    from pdx.workspace.changes.diffs import Diff, File

_STATES = {
    "landed": "Landed",
    "proposed": "Proposed",
    "held": "Held",
    "running": "Under way",
    "kept": "Kept",
}


class FileShape(TypedDict):
    path: str
    old_path: str | None
    status: str
    added: int
    removed: int
    binary: bool


class ChangeShape(TypedDict):
    title: str
    state: str
    land_task_id: str | None
    repo: str
    commit: str | None
    checked: bool
    note: str
    files: list[FileShape]
    patch: str | None


class Answer(TypedDict):
    changes: list[ChangeShape]


def command(
    task: TaskPrefix,
    stat: Annotated[
        bool, typer.Option("--stat", help="List the files, without the patch.")
    ] = False,
    as_json: output.Json = False,
) -> None:
    """Show a task's change, landed or not.

    TASK is any task of the work. For work that is under way or kept, it includes what is not
    committed yet.

    Example:
      pdx diff task_amber-fox
    """
    from pdx.workspace.changes import diffs, finding

    store = context.store()
    if not caller.linked() and context.paths().tracks_remote_runs():
        _fetch_from_hosts(task)
    changes = [*diffs.in_the_checkout(store, task), *diffs.of(store, context.config(), task)]
    if not changes:
        with store.read() as tx:
            finding.require(tx, task, finding.NO_COMMITS)
    if caller.linked():
        changes = _in_reach(changes)
    found = [(each, None if stat else diffs.patch(each)) for each in changes]
    if as_json:
        output.ok(**Answer(changes=[_shape(*each) for each in found]))
        return
    for at, (diff, patch) in enumerate(found):
        if at:
            print()
        _show(diff, patch, diff.land_id or task)


def _fetch_from_hosts(task: str) -> None:
    """Work that is under way on another machine. If that is out of reach, the rest is shown."""
    from pdx.remote import borrowing
    from pdx.workspace.changes import finding
    from pdx.workspace.remote import returning

    paths = context.paths()
    with context.store().read() as tx:
        places = {each.scope_id for each in finding.of(tx, task)}
        current = [it for it in launches.current(tx) if it.remote and it.phase == "live"]
    for run in (each.run for each in current if each.run.scope_id in places):
        try:
            returning.bring_back(borrowing.asker(paths, run.id), paths, run.id)
        except PdxError as error:
            print(f"This lacks the latest work of {run.id}. {error.message}", file=sys.stderr)


def _in_reach(changes: "list[Diff]") -> "list[Diff]":
    """A confined run sees its own files and its repo's commits. A resident sees all repos."""
    from pdx.workspace.changes import diffs

    with context.store().read() as tx:
        run = runs.get(tx, context.acting_run())
        scope, role = scopes.get(tx, run.scope_id), validation.role(tx, run.agent)
    own = Path(scope.canonical_path or "")
    repo = Path(scope.parent_repo_path or own)
    if not (role.resident or all(repo.is_relative_to(each.repo) for each in changes)):
        raise Invalid(
            "That diff is refused inside the sandbox, because it shows files of another repo. "
            "Do without it, or give the person the command to run, and say why."
        )
    return [
        each if each.worktree and own.is_relative_to(each.worktree) else diffs.committed(each)
        for each in changes
    ]


def _shape(diff: "Diff", patch: str | None) -> ChangeShape:
    return {
        "title": diff.title,
        "state": diff.state,
        "land_task_id": diff.land_id,
        "repo": str(diff.repo),
        "commit": diff.commit,
        "checked": diff.checked,
        "note": diff.note,
        "files": [
            {
                "path": each.path,
                "old_path": each.old_path,
                "status": each.status,
                "added": each.added,
                "removed": each.removed,
                "binary": each.is_binary,
            }
            for each in diff.files
        ],
        "patch": patch,
    }


def _show(diff: "Diff", patch: str | None, name: str) -> None:
    facts = [diff.commit[:12]] if diff.commit else []
    if diff.state not in ("running", "kept"):
        facts.append("checked" if diff.checked else "unchecked")
    heading = f"{_STATES[diff.state]}: {diff.title}" + (f" ({', '.join(facts)})" if facts else "")
    print(output.paint(printable(known.masked(heading)), "bold"))
    if diff.note:
        output.say(diff.note)
    for file in diff.files:
        output.say(_line(file))
    if not diff.files:
        output.say("No file has changed.")
    if patch:
        output.patch(f"\n{patch}")
    if diff.files and diff.state == "kept":
        output.say(f"\nTo land it: pdx land {name}")
    if diff.commit and diff.state == "held":
        output.say(f"\nTo land it: pdx land {name} --commit {diff.commit[:12]}")
        output.say(f'To have it changed: pdx send-back {name} "COMMENT"')


def _line(file: "File") -> str:
    size = "binary" if file.is_binary else f"+{file.added} -{file.removed}"
    path = f"{file.old_path} -> {file.path}" if file.old_path else file.path
    return f"  {file.status:<8}  {one_line(path)}  {size}"
