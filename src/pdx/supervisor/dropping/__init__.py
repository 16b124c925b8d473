"""A person drops work: the store first, then its processes, then a look at what it left."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from pdx.config.load import Config, effective
from pdx.config.sections.supervisor import Supervision
from pdx.domain.records import SYSTEM_RUN, Task
from pdx.domain.roles import ESCALATE
from pdx.domain.text import one_line
from pdx.store import dropping
from pdx.store.db import Store
from pdx.store.dropping import Stopped
from pdx.store.records import tasks, worktrees
from pdx.store.supervision import launches
from pdx.supervisor import presence
from pdx.supervisor.dropping import remains
from pdx.supervisor.dropping.remains import Kept
from pdx.system.paths import Paths
from pdx.system.waiting import wait_for
from pdx.workspace import checkouts

_SPARE_SECONDS = 20


@dataclass(frozen=True)
class Dropped:
    stopped: Stopped
    kept: list[Kept]
    # Its land tasks whose change is on trunk.
    landed: list[Task]
    # The runs whose processes the box is still ending.
    lingering: list[str]


def drop(
    store: Store,
    paths: Paths,
    task_ids: Sequence[str],
    reason: str = "",
    by_run_id: str = SYSTEM_RUN,
) -> list[Dropped]:
    """All of the tasks, which may be given by prefix, or else none."""
    config, reason = effective(paths), reason.strip() or "Dropped by a person."
    with store.write() as tx:
        ids = [tasks.resolve(tx, each).id for each in task_ids]
        stopped = dropping.drop(tx, by_run_id, ids, reason)
    _end_runs(store, config, stopped)
    _end_set_ups(store, stopped)
    return [_look(store, config, each) for each in stopped]


def describe(dropped: Dropped) -> list[str]:
    """What a person is told, a sentence or two to a line."""
    stopped, first = dropped.stopped, dropped.stopped.piece.first
    counts = {
        "ended {} run": len(stopped.launches),
        "cancelled {} task": len(stopped.cancelled),
        "settled {} alert": len(stopped.settled),
        "removed {} wakeup": len(stopped.removed),
        "gave up {} pull request": len(stopped.closing),
    }
    done = ", ".join(words.format(n) + "s" * (n > 1) for words, n in counts.items() if n)
    title = one_line(first.title, 100)
    lines = [f"Dropped {first.id}: {title}", f"{done.capitalize()}."]
    if not done:
        lines = [f"Nothing was left to stop of {first.id}: {title}"]
    lines += [
        f"The box is still ending {run_id}. See: pdx run list" for run_id in dropped.lingering
    ]
    lines += [f"The box closes {one_line(url)} as soon as it can." for url in stopped.closing]
    lines += [_where(kept) for kept in dropped.kept]
    if any(kept.branch for kept in dropped.kept):
        lines.append(f"To read it: pdx diff {first.id}")
    lines += [f"Part of it has landed. To revert that: pdx undo {t.id}" for t in dropped.landed]
    if not dropped.kept and not dropped.landed and first.capability != ESCALATE:
        lines.append("It left no changes behind.")
    for task in stopped.blocked:
        lines += [
            f"{task.id} waits for it, and stays queued: {one_line(task.title, 60)}",
            f"  To start it anyway: pdx task edit {task.id} --go-ahead",
            f"  To drop it too: pdx task drop {task.id}",
        ]
    return lines


def _where(kept: Kept) -> str:
    if kept.branch is None:
        return f"It worked in {kept.path} itself. Whatever it wrote is still there."
    counts = {"commit": kept.commits, "uncommitted file": kept.uncommitted}
    what = " and ".join(f"{n} {noun}{'s' * (n > 1)}" for noun, n in counts.items() if n)
    return f"Kept {what or 'its work'} on the branch {kept.branch}, in {kept.path}"


def _end_set_ups(store: Store, stopped: list[Stopped]) -> None:
    """One that is under way, and any server that one has left running."""
    with store.read() as tx:
        scope_ids = (id for each in stopped if each.cancelled for id in each.piece.worktree_ids)
        ours = [found for id in scope_ids if (found := worktrees.get(tx, id))]
    for worktree in ours:
        if worktree.path.exists():
            checkouts.stop_commands(worktree.path)


def _end_runs(store: Store, config: Config, stopped: list[Stopped]) -> None:
    """Wait for them, so that what is then said to be kept is all that there will be."""
    if not _lingering(store, stopped):
        return
    if presence.find(config.paths):
        seconds = config.section(Supervision).stop_grace_seconds + _SPARE_SECONDS
        wait_for(lambda: not _lingering(store, stopped), seconds)
        return
    from pdx.supervisor import ending
    from pdx.supervisor.box import Box

    box = Box.at(config.paths, os.environ)
    for launch in (launch for each in stopped for launch in each.launches):
        with suppress(ending.Unconfirmed):
            ending.end(box, launch, "killed")


def _lingering(store: Store, stopped: list[Stopped]) -> list[str]:
    with store.read() as tx:
        now = launches.of(tx, [launch.run.id for each in stopped for launch in each.launches])
    return [run_id for run_id, launch in now.items() if launch.phase != "gone"]


def _look(store: Store, config: Config, stopped: Stopped) -> Dropped:
    landed = list(remains.landed(store, config, stopped))
    kept = list(remains.kept(store, config, stopped.piece, landed))
    return Dropped(stopped, kept, landed, _lingering(store, [stopped]))
