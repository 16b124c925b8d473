"""What a run needs to know of the tasks around its own, within a fixed size."""

import json
from contextlib import suppress
from typing import NotRequired, TypedDict

from pdx.domain.records import Task
from pdx.domain.text import one_line
from pdx.store.graph import artifacts, edges
from pdx.store.records import runs, tasks
from pdx.store.reports import connections
from pdx.store.transaction import Tx

_TASKS, _ARTIFACTS, _OPEN = 6, 6, 40
_TITLE, _SUMMARY, _BODIES = 160, 400, 12_000


class Attached(TypedDict):
    id: str
    kind: str
    title: str
    # Left out if it does not fit.
    body: NotRequired[str]


class Neighbour(TypedDict):
    id: str
    capability: str
    title: NotRequired[str]
    summary: NotRequired[str]
    artifacts: NotRequired[list[Attached]]


class Background(TypedDict, total=False):
    """Whatever would be empty is left out."""

    # Its own, from earlier attempts.
    artifacts: list[Attached]
    # What it follows, is about or replaces, nearest first.
    before: list[Neighbour]
    waiting_on_it: list[Neighbour]
    more_in: str


def of(tx: Tx, task: Task) -> Background:
    shelf, found = _Shelf(tx), Background()
    if own := shelf.take(task.id):
        found["artifacts"] = own
    earlier = _earlier(tx, task.id)
    later = connections.followers(tx, task.id, _TASKS + 1)
    if earlier:
        found["before"] = [_finished(tx, shelf, each) for each in earlier[:_TASKS]]
    waiting = [tasks.get(tx, each) for each in later[:_TASKS]]
    if named := [_named(each) for each in waiting if each.status == "queued"]:
        found["waiting_on_it"] = named
    if max(len(earlier), len(later)) > _TASKS or shelf.left_out:
        found["more_in"] = "pithos task inspect --full"
    return found


class _Shelf:
    """Hands out artifacts, with their bodies for as long as there is room."""

    def __init__(self, tx: Tx) -> None:
        self.tx, self.room, self.left_out = tx, _BODIES, False

    def take(self, task_id: str) -> list[Attached]:
        listed = artifacts.listing(self.tx, task_id, active_only=True)
        self.left_out |= len(listed) > _ARTIFACTS
        taken = []
        for each in listed[-_ARTIFACTS:]:
            shown = Attached(id=each.id, kind=each.kind, title=one_line(each.title, _TITLE))
            body = artifacts.body(self.tx, each.id)
            if len(body) > self.room:
                self.left_out = True
            elif body:
                shown["body"], self.room = body, self.room - len(body)
            taken.append(shown)
        return taken


def _earlier(tx: Tx, task_id: str) -> list[str]:
    reached = [task_id]
    for each in reached:
        if len(reached) > _TASKS + 1:
            break
        links = [edge.target_task_id for edge in edges.outgoing(tx, each)]
        links += filter(None, [edges.replaced(tx, each)])
        reached += [link for link in dict.fromkeys(links) if link not in reached]
    return reached[1:]


def _named(task: Task) -> Neighbour:
    named = Neighbour(id=task.id, capability=task.capability)
    # A land task only repeats the title of its work.
    if task.capability != "land":
        named["title"] = one_line(task.title, _TITLE)
    return named


def _finished(tx: Tx, shelf: _Shelf, task_id: str) -> Neighbour:
    shown = _named(tasks.get(tx, task_id))
    if attached := shelf.take(task_id):
        shown["artifacts"] = attached
    said = summary(tx, task_id)
    if said and not any(each.get("body", "").startswith(said) for each in attached):
        shown["summary"] = said
    return shown


def summary(tx: Tx, task_id: str) -> str:
    """What its result says, in a line."""
    stored = tasks.stored_result(tx, task_id)
    with suppress(ValueError):
        if isinstance(result := json.loads(stored), dict):
            stored = str(result.get("summary") or result.get("reason") or stored)
    return "" if stored == "{}" else one_line(stored, _SUMMARY)


def sender(tx: Tx, task: Task) -> str:
    """Who queued it: the person, a role, or what outside the box."""
    if task.origin == "agent":
        return runs.get(tx, task.created_by_run_id).agent
    if task.origin != "intake":
        return task.origin
    key = tx.value("SELECT intake_key FROM tasks WHERE seq = ?", (task.seq,))
    return f"outside, under the key {one_line(key, _TITLE)}" if key else "outside, unsigned"


def open_work(tx: Tx, task: Task) -> list[str]:
    """The newest unfinished work of other chains, however old, a line for each chain."""
    rows = tx.all(
        """SELECT id, title, max(seq) FROM tasks
           WHERE status IN ('queued', 'claimed', 'running', 'failed', 'dead_letter')
           AND capability != 'intake' AND chain_id != ?
           GROUP BY chain_id ORDER BY 3 DESC LIMIT ?""",
        (task.chain_id, _OPEN + 1),
    )
    lines = [f"{row['id']}: {one_line(row['title'], _TITLE)}" for row in rows[:_OPEN]]
    return lines + ["There is more: pithos search WORDS --status queued"] * (len(rows) > _OPEN)
