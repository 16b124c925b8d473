from collections.abc import Sequence
from typing import Annotated, Literal, NotRequired, TypedDict

from typer import Option

from pdx.cli.shared import context, output, task_flags, unchecked
from pdx.domain.errors import Invalid
from pdx.domain.records import GLOBAL
from pdx.store.enqueue import ChainReport, enqueue
from pdx.store.graph import edges
from pdx.views import shapes
from pdx.workspace import work


class Wanted(TypedDict):
    run_id: str
    scope_id: str
    capability: str
    title: str
    body: str
    after: Sequence[str]
    gate_on: Sequence[str]
    about: str | None
    repair: str | None
    chain: str
    priority: int | None


class InWorktree(shapes.TaskState):
    scope_id: str


class Answer(TypedDict):
    task: shapes.TaskState | InWorktree
    chain: ChainReport
    waits_for: list[str]
    land: NotRequired[shapes.TaskState]
    unchecked: NotRequired[bool]


def command(
    scope: task_flags.Scope,
    capability: task_flags.Capability,
    title: Annotated[str, Option(metavar="TEXT", help="One line that says what to do.")],
    stdin: task_flags.Body,
    after: Annotated[
        list[str] | None, Option(metavar="TASK", help="Wait until this task is done.")
    ] = None,
    gate_on: Annotated[
        list[str] | None,
        Option(metavar="TASK", help="Wait until this task and all its follow-ups are done."),
    ] = None,
    about: Annotated[
        str | None, Option(metavar="TASK", help="The task that this is about. Never blocks.")
    ] = None,
    repair: Annotated[
        str | None, Option(metavar="TASK", help="The broken task. For the supervisor only.")
    ] = None,
    chain: Annotated[
        Literal["auto", "none", "held"], Option(help="How to link it to the task that you hold.")
    ] = "auto",
    worktree: Annotated[
        bool, Option("--worktree", help="Do the work in a new worktree of the repo.")
    ] = False,
    land: Annotated[
        bool, Option("--land", help="Work in a new worktree, then land it on the trunk.")
    ] = False,
    run: task_flags.ActingRun = None,
    priority: Annotated[
        int | None, Option(metavar="N", help="Higher runs first. Defaults to your task's.")
    ] = None,
    hold: Annotated[
        bool, Option("--hold", help="As --land, but the person reads it before it lands.")
    ] = False,
) -> None:
    """Queue a task.

    By default it follows the task that you hold, and starts once that is done. An escalation is
    linked to your task without waiting for it.

    Example:
      pithos task enqueue --scope repo:/srv/shop --capability execute \\
        --title "Round cart totals once" --stdin < plan.md
    """
    wanted: Wanted = {
        "run_id": context.acting_run(run),
        "scope_id": scope,
        "capability": capability,
        "title": title,
        "body": task_flags.body(),
        "after": [target for target in after or () if target],
        "gate_on": [target for target in gate_on or () if target],
        "about": about,
        "repair": repair,
        "chain": chain,
        "priority": priority,
    }
    box = context.pithos_box()
    land = land or (hold and scope != GLOBAL)
    if box is None and (worktree or land or hold):
        raise Invalid(
            f"{'--hold needs' if hold else '--worktree and --land need'} a box to make the "
            "worktree, and PITHOS_DB names a "
            "database outside any. Unset PITHOS_DB, or drop the flag."
        )
    with context.pithos_store().write() as tx:
        if box is None:
            queued = work.Work(**vars(enqueue(tx, **wanted)))
        else:
            # Even with neither flag: more work in a worktree must hold back its landing.
            queued = work.enqueue(tx, box, worktree=worktree, land=land, hold=hold, **wanted)
        waits_for = edges.awaited(tx, queued.task.id)
        risked = queued.land and unchecked.repos_of(tx, context.pithos_config(), [queued.land])
    answer = Answer(task=shapes.state(queued.task), chain=queued.chain, waits_for=waits_for)
    if worktree or land or (queued.land and queued.land != queued.task):
        moved: InWorktree = {**shapes.state(queued.task), "scope_id": queued.task.scope_id}
        answer["task"] = moved
    if queued.land:
        answer["land"] = shapes.state(queued.land)
    if risked:
        answer["unchecked"] = True
    output.ok(**answer)
