"""What a run needs to know of the tasks around its own, within a fixed size."""

import json
from contextlib import suppress
from typing import NotRequired, TypedDict

from pdx.domain.records import Task
from pdx.domain.text import one_line
from pdx.store.graph import artifacts, edges
from pdx.store.records import runs, tasks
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
    later = _waiting(tx, task.id)
    if earlier:
        found["before"] = [_finished(tx, shelf, each) for each in earlier[:_TASKS]]
    if later:
        found["waiting_on_it"] = [_named(tasks.get(tx, each)) for each in later[:_TASKS]]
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


def _waiting(tx: Tx, task_id: str) -> list[str]:
    """What follows it or gates on a branch that holds it. Landings first: they cannot be missed."""
    rows = tx.all(
        """SELECT id FROM tasks WHERE +status = 'queued' AND id IN (
               SELECT task_id FROM task_edges WHERE target_task_id = :id AND kind = 'after'
               UNION SELECT e.task_id FROM branch_members m
               JOIN task_edges e ON e.target_task_id = m.root_task_id AND e.kind = 'gate'
               WHERE m.canonical_task_id = :id)
           ORDER BY capability != 'land', seq LIMIT :most""",
        {"id": task_id, "most": _TASKS + 1},
    )
    return [row[0] for row in rows]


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
        suggester = "SELECT role FROM suggestions WHERE accepted_task_id = ?"
        if role := tx.value(suggester, (task.id,)):
            return f"{role}, in a suggestion that the person accepted"
        return runs.get(tx, task.created_by_run_id).agent
    if task.origin != "intake":
        return task.origin
    key = tx.value("SELECT intake_key FROM tasks WHERE seq = ?", (task.seq,))
    return f"outside, under the key {one_line(key, _TITLE)}" if key else "outside, unsigned"


def open_work(tx: Tx, task: Task) -> list[str]:
    """The newest unfinished work of other chains, however old, each by what was first asked."""
    rows = tx.all(
        """SELECT asked.id, asked.title, max(t.seq) AS newest
           FROM tasks t JOIN tasks asked ON asked.id = t.chain_id
           WHERE t.status IN ('queued', 'claimed', 'running', 'failed', 'dead_letter')
           AND t.capability != 'intake' AND t.chain_id != ?
           GROUP BY t.chain_id ORDER BY newest DESC LIMIT ?""",
        (task.chain_id, _OPEN + 1),
    )
    lines = [f"{row['id']}: {one_line(row['title'], _TITLE)}" for row in rows[:_OPEN]]
    return lines + ["There is more: pithos search WORDS --status queued"] * (len(rows) > _OPEN)
