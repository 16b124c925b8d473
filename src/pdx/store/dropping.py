"""Dropping a piece of work: its tasks, its runs, and all else that is there only for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from pdx.domain.launches import Launch
from pdx.domain.moves import CANCEL, DROP, SETTLE
from pdx.domain.records import HELD, TERMINAL, Task
from pdx.domain.roles import ESCALATE
from pdx.store.graph import (
    alerts,
    blockers,
    branches,
    caps,
    edges,
    moves,
    pieces,
    priorities,
    queue,
)
from pdx.store.landing import pull_requests, waits
from pdx.store.messaging import forwarding
from pdx.store.records import runs, tasks, validation, worktrees
from pdx.store.scheduling.timetable import MONITORS, SCHEDULES
from pdx.store.supervision import approvals, budgets, endings, holdups, launches, pauses
from pdx.store.transaction import Tx


@dataclass
class Stopped:
    """What one drop did in the store. The processes of `launches` are still to be ended."""

    piece: pieces.Piece
    cancelled: list[Task] = field(default_factory=list)
    settled: list[Task] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    # The names of its wakeups and monitors.
    removed: list[str] = field(default_factory=list)
    # Other work, queued for its own sake, that waited for it and so cannot start.
    blocked: list[Task] = field(default_factory=list)
    # The links of its open pull requests, which the daemon is to close.
    closing: list[str] = field(default_factory=list)


def drop(tx: Tx, run_id: str, task_ids: Sequence[str], reason: str) -> list[Stopped]:
    """One for each piece of work. Work that has wholly landed is refused."""
    validation.wording(tx, "reason", reason)
    actor = runs.live(tx, run_id).id
    found = {piece.first.id: piece for piece in (_piece(tx, id) for id in task_ids)}.values()
    drops = [
        _Drop(tx, actor, reason, Stopped(piece))
        for piece in found
        if not any(set(piece.ids) < set(other.ids) for other in found)
    ]
    for each in drops:
        each.stop()
    # Only now, since what one of them leaves waiting may be dropped with it.
    for each in drops:
        each.clear_up()
    approvals.settle_lapsed(tx)
    waits.end_unneeded(tx)
    holdups.end_unneeded(tx)
    return [each.stopped for each in drops]


def _piece(tx: Tx, task_id: str) -> pieces.Piece:
    named = tasks.get(tx, edges.canonical(tx, task_id))
    if named.capability == ESCALATE and not alerts.to_repair(tx, named.id):
        # A reminder or a question goes alone. So does an alert whose task is no longer broken.
        return pieces.Piece([named], [], [])
    piece = pieces.of(tx, named.id)
    work = [task for task in piece.tasks if task.capability != ESCALATE]
    given_up = [t for t in work if t.status == "cancelled" and not edges.replacement(tx, t.id)]
    records = filter(None, (worktrees.landing(tx, land.id) for land in piece.lands))
    arrived = any(record.landed_at or record.pull_request_url for record in records)
    pulls = filter(None, (pull_requests.of_scope(tx, id) for id in piece.worktree_ids))
    if any(each.followed and each.state != "merged" and not each.given_up for each in pulls):
        return piece
    if arrived and not given_up and not any(pieces.is_unfinished(tx, task) for task in work):
        raise pieces.over(tx, named.id)
    return piece


def _reach(tx: Tx, piece: pieces.Piece) -> list[str]:
    """Its tasks, or the whole request's if this was the last part and no other has landed."""
    if piece.first.capability == ESCALATE:
        return piece.ids
    whole = pieces.of(tx, pieces.request(tx, piece.first.id).id)
    goes_on = any(pieces.is_unfinished(tx, t) for t in whole.tasks if t.capability != ESCALATE)
    if goes_on or any(land.status == "done" for land in whole.lands):
        return piece.ids
    return list(dict.fromkeys([*whole.ids, *piece.ids]))


@dataclass(frozen=True)
class _Drop:
    tx: Tx
    actor: str
    reason: str
    stopped: Stopped

    def stop(self) -> None:
        tx, ids = self.tx, self.stopped.piece.ids
        theirs = [each for each in launches.current(tx) if each.run.status == "live"]
        # Alerts first, so that each says that it was settled by a drop.
        for task in sorted(self.stopped.piece.tasks, key=lambda task: task.capability != ESCALATE):
            self._end_task(task.id)
        for scope_id in self.stopped.piece.worktree_ids:
            if (pull := pull_requests.of_scope(tx, scope_id)) and pull.state != "merged":
                self.stopped.closing += [pull.url] * (pull.state == "open" and pull.followed)
                pull_requests.give_up(tx, scope_id)
        for launch in theirs:
            if self._works_only_for_it(launch):
                endings.interrupt(tx, launch.run.id, self.reason)
                launches.terminating(tx, launch.run.id, "killed")
                self._settle(launches.stall_key(launch.run.id))
                self.stopped.launches.append(launches.get(tx, launch.run.id) or launch)
        for rows in (SCHEDULES, MONITORS):
            for row in rows.listing(tx):
                if row.sleeper and row.sleeper.task_id in ids:
                    self._settle(rows.alert_key(row.name))
                    rows.remove(tx, row.name, self.actor)
                    self.stopped.removed.append(row.name)

    def clear_up(self) -> None:
        tx, piece = self.tx, self.stopped.piece
        ids = _reach(tx, piece)
        for task_id in piece.ids:
            self._leave_branches(task_id, ids)
        for task_id in dict.fromkeys(id for each in ids for id in edges.sources(tx, each)):
            if pieces.is_unfinished(tx, task := tasks.get(tx, task_id)):
                self._see_to_waiter(task, ids)
        for key in list(self._alert_keys()):
            self._settle(key)
        self._lift_stops()

    def _end_task(self, task_id: str) -> None:
        tx = self.tx
        task = tasks.get(tx, task_id)
        if pieces.is_unfinished(tx, task):
            holder = runs.holder(tx, task.id)
            apply = partial(
                moves.apply, tx, task, actor_run_id=self.actor, run_id=holder.id if holder else None
            )
            if alerts.kind_of(tx, task.id) and task.status not in TERMINAL:
                result = {"resolution": "dropped", "reason": self.reason}
                self.stopped.settled.append(apply(SETTLE, result=result, resolution="dropped"))
            else:
                move = DROP if task.status in HELD else CANCEL
                self.stopped.cancelled.append(apply(move, reason=self.reason, dropped=True))
            tasks.park(tx, task.id, None)
            # A replay must not land it on a release that the person has thought better of.
            worktrees.note_landing(tx, task.id, released_commit=None)
        forwarding.withdraw(tx, task.id)

    def _works_only_for_it(self, launch: Launch) -> bool:
        """`launch` is from before the drop. A run that is between tasks could still queue more."""
        run, ids = launch.run, self.stopped.piece.ids
        role = self.tx.rules.roles.get(run.agent)
        if (role and role.resident) or runs.get(self.tx, run.id).status != "live":
            return False
        if run.has_claimed_task:
            return run.last_task_id in ids
        other_work = queue.first(self.tx, run.scope_id, launch.capability)
        return launch.for_task_id in ids and other_work is None

    def _leave_branches(self, task_id: str, ids: list[str]) -> None:
        """What waits for a wider branch, such as a reminder of the whole request, goes on."""
        if tasks.get(self.tx, task_id).status == "cancelled":
            for root_id in blockers.roots(self.tx, task_id):
                if root_id not in ids:
                    branches.leave(self.tx, root_id, task_id)
            priorities.refresh(self.tx, task_id)

    def _see_to_waiter(self, task: Task, ids: list[str]) -> None:
        tx = self.tx
        links = [edge for edge in edges.outgoing(tx, task.id) if edge.kind in ("after", "gate")]
        dead = [edge for edge in links if blockers.is_given_up(tx, edge)]
        ours = [edge for edge in links if edge.target_task_id in ids]
        if task.capability != ESCALATE:
            self.stopped.blocked += [task] if set(dead) & set(ours) else []
        elif set(links) == {*dead, *ours}:
            self._end_task(task.id)
            self._leave_branches(task.id, ids)
        else:
            # A reminder of other work too.
            for edge in set(dead) & set(ours):
                edges.loosen(tx, task.id, edge, self.actor)
                priorities.refresh(tx, edge.target_task_id)
            blockers.recount(tx, task.id)

    def _alert_keys(self) -> Iterator[str]:
        tx, piece = self.tx, self.stopped.piece
        yield from (f"landing_stuck:{land.id}" for land in piece.lands)
        yield from (f"worktree_missing:{scope_id}" for scope_id in piece.worktree_ids)
        for chain_id in self._ended_chains():
            for setting in caps.UNITS:
                yield from alerts.keys(tx, f"{setting}:{chain_id}:")

    def _lift_stops(self) -> None:
        tx, piece = self.tx, self.stopped.piece
        chains = self._ended_chains()
        for stop in budgets.stops(tx):
            run = runs.find(tx, stop.subject) if stop.level == "run" else None
            if stop.subject in chains or (run and run.last_task_id in piece.ids):
                self._settle(stop.key)
                budgets.lift(tx, stop)
        for scope_id in {task.scope_id for task in piece.tasks}:
            for role in tx.rules.roles.values():
                pause = pauses.get(tx, pauses.launch_key(role.name, scope_id))
                if pause and not role.resident and not self._has_work(scope_id, role.claims):
                    pauses.resume(tx, pause.key)

    def _has_work(self, scope_id: str, capabilities: Sequence[str]) -> bool:
        sql = "SELECT 1 FROM tasks WHERE scope_id = ? AND status = 'queued' AND +capability = ?"
        return any(self.tx.one(sql, (scope_id, each)) for each in capabilities)

    def _ended_chains(self) -> set[str]:
        sql = """SELECT 1 FROM tasks INDEXED BY tasks_open
                 WHERE status IN ('queued', 'claimed', 'running') AND chain_id = ?"""
        chains = {task.chain_id for task in self.stopped.piece.tasks}
        return {chain_id for chain_id in chains if not self.tx.one(sql, (chain_id,))}

    def _settle(self, key: str) -> None:
        if alert := alerts.keyed(self.tx, key):
            self._end_task(alert.id)
            alerts.settle(self.tx, key, "dropped")
