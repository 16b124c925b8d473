import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NotRequired, TypedDict

import typer

from pdx.cli.pdx import _terminal
from pdx.cli.shared import context, output, stdin, unchecked
from pdx.cli.shared.caller import calling_run
from pdx.cli.shared.context import require_place
from pdx.cli.shared.opening import ready_store
from pdx.domain.errors import Invalid, PdxError
from pdx.domain.records import GLOBAL, SYSTEM_RUN, Task
from pdx.domain.text import printable
from pdx.store.records import local_work, scopes, tasks
from pdx.supervisor import presence
from pdx.views.listing import ListedTask, task_shape


class Answer(TypedDict):
    task: ListedTask
    land: ListedTask | None
    unchecked: NotRequired[bool]


def command(
    title: Annotated[str, typer.Argument(metavar="TITLE", help="What to do, in a line.")],
    body: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The details. Defaults to the title.")
    ] = None,
    from_stdin: Annotated[bool, typer.Option("--stdin", help="Read the body from stdin.")] = False,
    to: Annotated[
        str, typer.Option(metavar="CAP", help="The capability that should take it.")
    ] = "triage",
    directory: Annotated[
        str | None,
        typer.Option("--in", metavar="DIR", help="The repo to work in. At a terminal, this one."),
    ] = None,
    after: Annotated[
        list[str] | None, typer.Option(metavar="TASK", help="Wait for this task. Repeatable.")
    ] = None,
    worktree: Annotated[
        bool, typer.Option("--worktree", help="Work on a branch of its own, in a worktree.")
    ] = False,
    land: Annotated[
        bool, typer.Option("--land", help="Then check the work and merge it onto trunk.")
    ] = False,
    as_json: output.Json = False,
    priority: Annotated[
        int | None, typer.Option(metavar="N", help="Higher runs first. The usual is 0.")
    ] = None,
    anywhere: Annotated[
        bool, typer.Option("--global", help="It is for no one repo, wherever you type it.")
    ] = False,
    hold: Annotated[
        bool, typer.Option("--hold", help="As --land, but wait for `pdx land` once it is checked.")
    ] = False,
) -> None:
    """Queue a task.

    It goes to Toil for triage unless --to says otherwise. With the box closed it waits for the
    next `pdx open`.

    Example:
      pdx add "Fix the flaky login test" --in ~/src/shop
      pdx add "Bump the year in LICENCE" --to execute --in . --worktree --land
    """
    from pdx.workspace import work

    config = context.config()
    body = stdin.body(body, from_stdin, config.rules.max_body_bytes)
    if anywhere and directory is not None:
        raise Invalid("--global and --in conflict. Give one of them.")
    if directory is None and not anywhere and _terminal.is_typed(from_stdin):
        directory = _repo_here(config.rules.scope_kinds.get(to))
    require_place(directory, to, worktree or land)
    with ready_store().write() as tx:
        agent = calling_run(tx)
        queued = work.enqueue(
            tx,
            context.paths(),
            worktree=worktree,
            land=land or (hold and directory is not None),
            hold=hold,
            run_id=agent.id if agent else SYSTEM_RUN,
            origin="agent" if agent else "person",
            scope_id=GLOBAL if directory is None else work.scope_at(tx, directory).id,
            capability=to,
            title=title,
            body=body or title,
            after=[tasks.resolve(tx, each).id for each in after or ()],
            chain="none",
            priority=priority,
        )
        is_kept = not anywhere and local_work.note_sent_from(tx, queued.task, context.directory())
        task = task_shape(tx, queued.task)
        landing = task_shape(tx, queued.land) if queued.land else None
        risked = unchecked.repos_of(tx, config, filter(None, (queued.task, queued.land)))
    if as_json:
        answer = Answer(task=task, land=landing)
        if risked:
            answer["unchecked"] = True
        output.ok(**answer)
        return
    output.say(f"Queued {task['id']} for {to} in {task['scope_id']}.")
    if is_kept:
        output.say("It stays on local models, since this directory is local only.")
    if landing:
        output.say(f"Queued {landing['id']} to land it.")
    if hold:
        output.say(f"Once checked, it waits for you. To read it then: pdx diff {task['id']}")
    unchecked.mention(risked)
    if not presence.find(context.paths()):
        output.say("The box is closed, so it waits for: pdx open")
    # The task is stored, so a failure to look must not fail the command.
    with suppress(PdxError):
        _warn_if_refused(queued.task)


def _repo_here(kinds: Sequence[str] | None) -> str | None:
    from pdx.workspace import git

    with suppress(OSError):
        if (kinds is None or "repo" in kinds) and (root := git.top_level(Path.cwd())):
            return str(root)
    return None


def _warn_if_refused(task: Task) -> None:
    """Say now what the trunk guard would say at launch, when the person may have gone."""
    from pdx.workspace import preconditions

    config, store = context.config(), context.store()
    with store.read() as tx:
        scope = scopes.get(tx, task.scope_id)
        is_withheld = tx.screen is not None and local_work.is_local_only(tx, scope)
    roles = config.rules.claimants(task.capability) if scope.kind == "repo" else []
    if roles and (refusal := preconditions.check(store, config, roles[0], scope)):
        # The detail names the repo's branches.
        why = f"Reason: {refusal.reason}." if is_withheld else refusal.detail
        warning = f"As things stand it cannot start, and gets a Repair Alert. {why}"
        print(printable(warning), file=sys.stderr, flush=True)
