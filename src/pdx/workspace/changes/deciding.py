"""The answers to a change that has not landed: land it, or send it back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pdx.config.load import Config
from pdx.domain.errors import Invalid
from pdx.domain.records import BROKEN, HELD, SYSTEM_RUN, Origin, Task
from pdx.domain.roles import PANDORA
from pdx.store import repair
from pdx.store.db import Store
from pdx.store.graph import alerts, pieces
from pdx.store.landing import awaiting, findings, held, pull_requests, stuck, verifications
from pdx.store.records import runs, tasks, validation, worktrees
from pdx.store.reports import escalations
from pdx.store.transaction import Tx
from pdx.system.paths import Paths
from pdx.workspace import git, land_tasks, work
from pdx.workspace.changes import diffs, finding
from pdx.workspace.changes.finding import Found
from pdx.workspace.landing import mending
from pdx.workspace.pulls import returning

# "retried" is a landing that had failed, "queued" is kept work, and "updated" is a pull request.
How = Literal["released", "retried", "queued", "under_way", "updated"]

_FAILED = ("failed", "dead_letter")
_SHORTEST_COMMIT = 7


@dataclass(frozen=True)
class Landed:
    # The land task.
    task: Task
    how: How
    # The unfinished tasks of kept work, which were cancelled so that it can land.
    cancelled: Sequence[str] = ()


@dataclass(frozen=True)
class SentBack:
    # War's.
    task: Task
    land: Task
    # Whether it waits for the person afterwards.
    is_held: bool
    is_proposed: bool = False


def origin_of(tx: Tx, run_id: str, what: str) -> Origin:
    """`what` completes "Only a person or Pandora may ..."."""
    if run_id == SYSTEM_RUN:
        return "person"
    if (agent := runs.live(tx, run_id).agent) != PANDORA:
        raise Invalid(f"Only a person or Pandora may {what}, and {run_id} is {agent}. Escalate.")
    return "agent"


def hold(tx: Tx, paths: Paths, task_id: str, run_id: str) -> bool:
    """Hold work that is already queued or under way. True if Hope may be past stopping."""
    unfinished = [each for each in pieces.of(tx, task_id).tasks if pieces.is_unfinished(tx, each)]
    if not unfinished:
        raise pieces.over(tx, task_id)
    for task in unfinished:
        held.mark(tx, task.id)
        work.refuse_passing_a_hold(tx, paths, task)
        worktrees.note_landing(tx, task.id, released_commit=None)
    tx.event("edit.held", task_id=task_id, actor_run_id=run_id)
    return any(task.capability == land_tasks.LAND and task.status in HELD for task in unfinished)


def land(
    store: Store,
    config: Config,
    task_ids: Sequence[str],
    commit: str | None = None,
    overrule: bool = False,
) -> list[Landed]:
    """For a person only. It does all of them or none. `commit` is the version that they read."""
    with store.read() as tx:
        named = {task_id: finding.require(tx, task_id) for task_id in task_ids}
    heads = {
        each.scope_id: _kept_head(config, each)
        for found in named.values()
        for each in found
        if each.is_proposed or not (each.is_in_use or (each.has_arrived and not _was_merged(each)))
    }
    answers: dict[str, Landed] = {}
    with store.write() as tx:
        for task_id in named:
            found = _as_read(finding.require(tx, task_id), commit, heads)
            if overrule:
                found = _overruled(tx, found)
            done = [one for each in found if (one := _land(tx, config, each, heads))]
            if not done:
                raise Invalid(_why_not(tx, found[-1], "land"))
            answers = answers | {one.task.id: answers.get(one.task.id, one) for one in done}
    return list(answers.values())


def send_back(
    store: Store,
    config: Config,
    task_id: str,
    comment: str = "",
    run_id: str = SYSTEM_RUN,
    commit: str | None = None,
) -> SentBack:
    """War changes it in the same worktree. A failed landing needs no comment: it has a cause."""
    with store.write() as tx:
        origin = origin_of(tx, run_id, "send work back")
        found = _one_to_send_back(tx, _as_read(finding.require(tx, task_id), commit, {}))
        body = _brief(tx, found, comment, "The person" if origin == "person" else "Pandora")
        for asked in verifications.unanswered(tx):
            if asked.scope_id == found.scope_id:
                repair.cancel(tx, run_id, asked.task_id, "the change was sent back first")
        land = _landing_for(tx, config, found, run_id, origin)
        if found.status in (None, "cancelled", "done") and not found.is_proposed:
            # Nobody has asked for it to land.
            held.mark(tx, land.id)
        worktrees.note_landing(tx, land.id, released_commit=None)
        held.requeue(tx, land.id)
        task = mending.queue(tx, run_id, origin, land, "Revise" if comment else "Mend", body)
        mending.wait_for(tx, run_id, land, task)
        findings.hand_over(tx, found.scope_id, task.id)
        is_held = held.is_asked_for(tx, land.id, found.scope_id)
        return SentBack(task, tasks.get(tx, land.id), is_held, found.is_proposed)


def _land(tx: Tx, config: Config, found: Found, heads: dict[str, str | None]) -> Landed | None:
    how: How
    cancelled = [id for id in _stuck_work(tx, found) if not verifications.get(tx, id)]
    if found.held:
        land, how = found.held.task, "released"
        held.release(tx, land.id, found.held.commit)
    elif found.land and found.is_landing:
        land, how = found.land, "under_way"
    elif found.is_proposed and (pull := pull_requests.of_scope(tx, found.scope_id)):
        how = "updated" if pull.state == "open" else "queued"
        land = _landing_for(tx, config, found, SYSTEM_RUN, "person")
        worktrees.note_landing(
            tx, land.id, released_commit=heads.get(found.scope_id), owed_mend=True
        )
    elif found.is_in_use or (found.has_arrived and not _was_merged(found)):
        return None
    elif found.land and found.status in _FAILED:
        if not heads.get(found.scope_id) and land_tasks.had_nothing(tx, found.land):
            return None
        # This repairs it and releases nothing: held work that fails has not been read yet.
        land, how = _landing_for(tx, config, found, SYSTEM_RUN, "person"), "retried"
        worktrees.note_landing(tx, land.id, owed_mend=True)
    elif head := heads.get(found.scope_id):
        land, how = _landing_for(tx, config, found, SYSTEM_RUN, "person"), "queued"
        worktrees.note_landing(tx, land.id, released_commit=head, owed_mend=True)
    else:
        return None
    return Landed(tasks.get(tx, land.id), how, cancelled)


def _overruled(tx: Tx, found: list[Found]) -> list[Found]:
    """Those that Doubt has rejected. Only the version that she read is let past."""
    ruled = []
    for each in found:
        last = each.land and verifications.of_landing(tx, each.land.id)
        if last and last.verdict == "rejected" and not each.is_in_use:
            verifications.overrule(tx, last)
            ruled.append(each)
    if not ruled:
        raise Invalid(
            f'"{found[-1].title}" is not stopped by a rejection, so there is nothing to '
            "overrule. Leave out --overrule."
        )
    return ruled


def _was_merged(found: Found) -> bool:
    """By a pull request. Commits that came too late for that may still be in its worktree."""
    return bool(found.record and found.record.landed_at and found.record.pull_request_url)


def _kept_head(config: Config, found: Found) -> str | None:
    """Its newest commit, if it holds any work that has not landed."""
    if (head := found.head()) is None:
        return None
    is_dirty = (found.path / ".git").exists() and git.uncommitted(found.path)
    return head if is_dirty or diffs.own_base(config, found, head) != head else None


def _landing_for(tx: Tx, config: Config, found: Found, run_id: str, origin: Origin) -> Task:
    """A queued land task for the worktree, with nothing broken in its way."""
    land, reason = found.land, "its work is to land as it stands"
    if not found.is_in_use:
        for task_id in _stuck_work(tx, found):
            repair.cancel(tx, run_id, task_id, reason)
        for task_id in worktrees.tasks_with(tx, found.scope_id, "cancelled"):
            alerts.settle_repairs(tx, task_id, run_id, {"resolution": reason})
    alerts.settle(tx, f"worktree_missing:{found.scope_id}", reason)
    if (pull := pull_requests.of_scope(tx, found.scope_id)) and pull.state == "closed":
        # Hope opens no other while the box waits to hear what becomes of that one.
        pull_requests.stop_following(tx, pull.id, "its work is to be offered again")
    if land is None or land.status == "done":
        mends = returning.spent(tx, found.scope_id) if found.is_proposed else 0
        land = work.enqueue(
            tx,
            config.paths,
            run_id=run_id,
            origin=origin,
            scope_id=found.scope_id,
            capability=land_tasks.LAND,
            title=validation.fitted(tx, land_tasks.TITLE_PREFIX + found.title),
            body=f"Land the commits in {found.scope_id}.",
            chain="none",
            chain_id=stuck.chain_of(tx, found.scope_id),
            vouched=True,
        ).task
        worktrees.note_landing(tx, land.id, mends=mends)
        return land
    awaiting.requeue(tx, land.id)
    # A cancelled one comes back too, so that what was waiting for it can go on.
    if land.status in BROKEN:
        repair.replay_by_person(tx, land.id, "It was asked to land again.")
        held.requeue(tx, land.id)
    stuck.stop_waiting_for_cancelled(tx, land.id, run_id)
    alerts.settle(tx, f"landing_stuck:{land.id}", reason)
    land_tasks.landing_of(tx, land)
    return tasks.get(tx, land.id)


def _stuck_work(tx: Tx, found: Found) -> list[str]:
    """Its broken tasks, and those that wait behind them."""
    ids = [] if found.is_in_use else worktrees.tasks_with(tx, found.scope_id, "queued", *_FAILED)
    return [id for id in ids if tasks.get(tx, id).capability != land_tasks.LAND]


def _as_read(found: list[Found], commit: str | None, heads: dict[str, str | None]) -> list[Found]:
    if commit is None:
        return found
    if len(commit) < _SHORTEST_COMMIT:
        raise Invalid(f"Give at least {_SHORTEST_COMMIT} characters of the commit.")
    same = [
        each
        for each in found
        if (each.held.commit if each.held else heads.get(each.scope_id) or "").startswith(commit)
    ]
    if not same:
        name = next((each.land.id for each in reversed(found) if each.land), "TASK")
        raise Invalid(
            f"What waits is no longer the change at {commit[:12]}, so nothing was done. "
            f"Read it again: pdx diff {name}"
        )
    return same


def _one_to_send_back(tx: Tx, found: list[Found]) -> Found:
    def can(each: Found) -> bool:
        if each.held or each.status in _FAILED:
            return True
        if each.is_proposed:
            return each.ours is None or each.ours.state != "removed"
        if each.land and _is_with_doubt(tx, each.land):
            return True
        if each.is_in_use:
            # Released, and not yet in Hope's hands.
            ready = each.is_landing and each.status == "queued"
            return ready and bool(each.record and each.record.source_commit)
        return each.status != "done" and (each.ours is None or each.ours.state != "removed")

    able = [each for each in found if can(each)]
    able = [each for each in able if each.held or each.status in _FAILED] or able
    if not able:
        raise Invalid(_why_not(tx, found[-1], "send back"))
    if len(able) > 1:
        names = (f"{each.land.id if each.land else each.path} ({each.title})" for each in able)
        raise Invalid(f"That work has {len(able)} changes. Name one: {', '.join(names)}")
    return able[0]


def _is_with_doubt(tx: Tx, land: Task) -> bool:
    asked = verifications.of_landing(tx, land.id)
    return land.status == "queued" and asked is not None and asked.verdict is None


def _brief(tx: Tx, found: Found, comment: str, who: str) -> str:
    failed = found.land if found.status in _FAILED else None
    evidence = findings.evidence_for_person(tx, found.scope_id)
    if comment or not (failed or evidence):
        validation.wording(tx, "comment", comment)
    asked = (
        f'{who} has sent back the work in this worktree, "{found.title}". Read its commits, '
        f"make the changes that this comment asks for, and commit them.\n\n{comment}"
    )
    pull = pull_requests.of_scope(tx, found.scope_id)
    if found.is_proposed or (pull and pull.state != "merged"):
        what = asked if comment else f"{who} has asked you to put right what stands in its way."
        asked = returning.brief(tx, found.scope_id, what, evidence)
    # Sending it back cancels these, and the commits may show little of what they were for.
    for task_id in (id for id in _stuck_work(tx, found) if not verifications.get(tx, id)):
        asked += f"\n\n{task_id} was not finished, and is now yours. Read it: pdx show {task_id}"
    if failed is None:
        return asked
    problem = mending.brief(failed, f"{who} has asked you", escalations.why_broken(tx, failed.id))
    return f"{asked}\n\n{problem}" if comment or evidence else problem


def _why_not(tx: Tx, found: Found, verb: str) -> str:
    name, land = f'"{found.title}"', found.land
    if land and found.has_arrived:
        if found.is_proposed and found.record:
            return f"{name} is already in a pull request: {found.record.pull_request_url}"
        return f"{name} has already landed. To take it back: pdx undo {land.id}"
    if land and found.is_landing:
        return f"Hope is landing {name} now. To stop that: pdx task drop {land.id}"
    if land and found.is_in_use and _is_with_doubt(tx, land):
        return f"{name} waits for Doubt's verdict. To stop it: pdx task drop {land.id}"
    if found.is_in_use:
        at_work = worktrees.tasks_with(tx, found.scope_id, "claimed", "running", "queued")
        more = f' To steer it meanwhile: pdx tell {at_work[0]} "TEXT"' if at_work else ""
        return f"{name} is not finished, so there is nothing to {verb} yet.{more}"
    drop = f" To let it go: pdx task drop {land.id}" if land and land.status in _FAILED else ""
    return f"{name} has no change to {verb}.{drop}"
