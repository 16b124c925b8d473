"""What the task page and the timeline show, beyond rows."""

import json
from collections import deque
from dataclasses import asdict
from pathlib import Path

from pdx.domain.errors import PdxError
from pdx.domain.records import Run
from pdx.domain.text import one_line
from pdx.domain.times import stamp
from pdx.store.graph import artifacts, edges
from pdx.store.records import runs, tasks, worktrees
from pdx.store.transaction import Tx
from pdx.views import shapes, transcript
from pdx.views.overview import agents, lamps
from pdx.views.overview.rows import Rows
from pdx.views.overview.source import Source, moment
from pdx.views.shapes import Shape
from pdx.workspace import git

# A body may be 16 MiB, and a page that size helps nobody.
_TEXT = 100_000
_STEP_TEXT = 8_000
_MOST_STEPS = 200
_MOST_LINKS = 30
_MOST_ARTIFACTS = 30
_EVENTS = 40
_QUIET = "('task.heartbeat', 'run.heartbeat', 'run.spent', 'events.pruned')"
_TELLING = ("summary", "reason", "activity", "path", "branch", "kind", "trunk", "key", "role")


def task(
    source: Source, prefix: str, at: float | None, run_id: str, lens: transcript.Lens
) -> Shape:
    with source.read(at) as tx:
        found, maker = tasks.resolve(tx, prefix), Rows(tx, source.config)
        sql = """SELECT run_id FROM events WHERE task_id = ?
                 AND type IN ('task.claimed', 'task.handed_over') ORDER BY seq DESC"""
        ids = dict.fromkeys(row[0] for row in tx.all(sql, (found.id,)))
        took = [run for id in ids if id and (run := runs.find(tx, id))]
        shown = next((run for run in took if run.id == run_id), took[0] if took else None)
        sql = "SELECT task_id FROM task_edges WHERE target_task_id = ? LIMIT ?"
        later = [row[0] for row in tx.all(sql, (found.id, _MOST_LINKS))]
        earlier = [edge.target_task_id for edge in edges.outgoing(tx, found.id)[:_MOST_LINKS]]
        listed = artifacts.listing(tx, found.id)
        landing = lamps.landing_events(tx, found)
        worktree = worktrees.get(tx, found.scope_id)
        view: Shape = {
            **moment(tx, at),
            "task": maker.of([found.id])[0],
            "follows": maker.of(filter(None, [*earlier, edges.replaced(tx, found.id)])),
            "followed_by": maker.of(filter(None, [*later, edges.replacement(tx, found.id)])),
            "runs": [agents.shape(tx, run, maker.clashes) for run in took],
            "run_id": shown and shown.id,
            "files": agents.tree(tx, shown, maker.clashes) if shown else [],
            "artifacts_omitted": max(len(listed) - _MOST_ARTIFACTS, 0),
        }
    # Bodies never change, and a replay leaves them out.
    with source.read() as tx:
        view["task"]["body"] = _cut(tasks.body(tx, found.id))
        view["task"]["result"] = shapes.details(tx, [found.id])[0]["result"] if at is None else {}
        view["artifacts"] = [
            {**shapes.artifact(each), "body": _cut(artifacts.body(tx, each.id))}
            for each in listed[-_MOST_ARTIFACTS:]
        ]
    commit = (landing.get("land.landed") or landing.get("land.proposed") or {}).get("commit")
    view["diff"] = _diff(view["task"]["repo"], commit, worktree if at is None else None)
    view["transcript"] = _transcript(source, shown, lens, at)
    return view


def _cut(text: str, most: int = _TEXT) -> str:
    return text if len(text) <= most else f"{text[:most]}\n\n[{len(text) - most:,} more characters]"


def _diff(repo: str | None, commit: str | None, worktree: worktrees.Worktree | None) -> Shape:
    """What landed, or else what the task's branch holds so far."""
    # A repo's own config could name programs to run on each file.
    flags = ("--no-ext-diff", "--no-textconv", "--no-color", "--end-of-options")
    try:
        if repo and commit:
            show = ("show", "--format=", "--diff-merges=first-parent")
            text, about = git.run(Path(repo), *show, *flags, commit), f"Commit {commit[:12]}"
        elif worktree and worktree.state == "ready":
            text = git.run(worktree.repo, "diff", *flags, f"HEAD...refs/heads/{worktree.branch}")
            about = f"Committed on {worktree.branch}" if text else "Its branch has no commits yet."
        else:
            text, about = "", "No branch holds this task's work. Its edits are in the verbose lens."
    except (PdxError, OSError) as error:
        text, about = "", f"The diff cannot be read: {one_line(str(error), 300)}"
    return {"about": about, "text": _cut(text)}


def _transcript(source: Source, run: Run | None, lens: transcript.Lens, at: float | None) -> Shape:
    view: Shape = {"lens": lens, "steps": [], "steps_omitted": 0, "problem": None}
    if run is None:
        return {**view, "problem": "No run has claimed this task."}
    until = "9" if at is None else stamp(at)
    try:
        steps = (step for step in transcript.read(source.paths, run, lens) if step.time <= until)
        last = deque(enumerate(steps), _MOST_STEPS)
    except (PdxError, OSError) as error:
        return {**view, "problem": one_line(str(error), 300)}
    view["steps_omitted"] = last[0][0] if last else 0
    view["steps"] = [
        asdict(step) | {name: _cut(getattr(step, name), _STEP_TEXT) for name in ("text", "detail")}
        for _, step in last
    ]
    return view


def timeline(tx: Tx, at: float | None) -> Shape:
    """The span of history, and the events that lead up to a moment, latest first."""
    rows = tx.all(
        f"""SELECT e.*, t.title, r.agent_kind FROM events e INDEXED BY events_at
            LEFT JOIN tasks t ON t.id = e.task_id
            LEFT JOIN runs r ON r.id = coalesce(e.run_id, e.actor_run_id)
            WHERE e.at <= ? AND e.type NOT IN {_QUIET} ORDER BY e.at DESC, e.seq DESC LIMIT ?""",
        (tx.now if at is None else at, _EVENTS),
    )
    step = f"SELECT at FROM events INDEXED BY events_at WHERE type NOT IN {_QUIET} AND"
    return {
        "first": (first := tx.value("SELECT min(at) FROM events")),
        "first_at": first and stamp(first),
        "last": tx.value("SELECT max(at) FROM events"),
        # The changes on either side of the moment. The events of one change share a time.
        "earlier": tx.value(f"{step} at < ? ORDER BY at DESC LIMIT 1", (rows[0]["at"],))
        if rows
        else None,
        "later": at and tx.value(f"{step} at > ? ORDER BY at LIMIT 1", (at,)),
        "events": [
            {
                "seq": row["seq"],
                "type": row["type"],
                "at": row["at"],
                "created_at": row["created_at"],
                "task_id": row["task_id"],
                "title": row["title"] and one_line(row["title"][:1000], 200),
                "agent": row["agent_kind"],
                "detail": _gist(json.loads(row["payload_json"])),
            }
            for row in rows
        ],
    }


def _gist(payload: Shape) -> str:
    return next((one_line(str(payload[name]), 200) for name in _TELLING if payload.get(name)), "")
