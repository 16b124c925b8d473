"""Long text. A page shows both of its ends, and links to a page that holds all of it."""

from typing import TypedDict

from pdx.domain.errors import NotFound
from pdx.domain.text import both_ends
from pdx.store.graph import artifacts
from pdx.store.records import runs, tasks
from pdx.store.reports.summaries import details
from pdx.store.supervision import approvals
from pdx.store.transaction import Tx
from pdx.system.masking import known
from pdx.views import transcript
from pdx.views.overview.source import Source


class Excerpt(TypedDict):
    text: str
    is_cut: bool


class Whole(TypedDict):
    title: str
    task_id: str | None
    text: str


def excerpt(text: str, most: int) -> Excerpt:
    # First, since half of a secret would no longer be recognised.
    text = known.masked(text)
    gap = f"\n\n[{len(text) - most:,} characters are left out here]\n\n"
    return {"text": both_ends(text, most, gap), "is_cut": len(text) > most}


def reason(tx: Tx, task_id: str) -> str:
    """Why a task failed or was cancelled, if it says."""
    result = details(tx, [task_id])[0]["result"]
    return str(result.get("reason") or "") if isinstance(result, dict) else ""


def read(source: Source, name: str, id: str, step: int | None) -> Whole:
    with source.read() as tx:
        if name in ("brief", "reason"):
            task = tasks.resolve(tx, id)
            text = tasks.body(tx, task.id) if name == "brief" else reason(tx, task.id)
            return {"title": task.title, "task_id": task.id, "text": text}
        if name == "artifact":
            found = artifacts.get(tx, id)
            return {"title": found.title, "task_id": found.task_id, "text": artifacts.body(tx, id)}
        if name == "call":
            call = approvals.resolve(tx, id)
            return {"title": f"A call by {call.role}", "task_id": call.task_id, "text": call.detail}
        if name != "step":
            raise NotFound(f"There is no {name!r}. Give brief, reason, artifact, call or step.")
        run = runs.resolve(tx, id)
    for each in transcript.read(source.paths, run, "verbose"):
        if each.number == (step or 0):
            text = f"{each.text}\n\n{each.detail}".rstrip()
            return {"title": f"A step of {run.id}", "task_id": run.task_id, "text": text}
    raise NotFound(f"{run.id} has no step {step}. See: pdx run transcript {run.id}")
