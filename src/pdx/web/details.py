"""What the task page and the timeline show, beyond rows."""

from collections import deque
from itertools import takewhile
from typing import TypedDict

from pdx.domain.errors import PdxError
from pdx.domain.records import Artifact, Image, Run
from pdx.domain.text import one_line
from pdx.domain.times import epoch, stamp
from pdx.store.graph import artifacts, edges
from pdx.store.records import scopes, tasks, worktrees
from pdx.store.reports import connections, landings, listings
from pdx.store.reports import timeline as log
from pdx.store.reports.summaries import details
from pdx.store.transaction import Tx
from pdx.views import pull_requests, shapes, transcript
from pdx.views.overview import agents
from pdx.views.overview.rows import Rows
from pdx.views.overview.shapes import (
    Agent,
    FileNode,
    Moment,
    Row,
)
from pdx.views.overview.source import Source, moment
from pdx.web import images, questions, whole
from pdx.web.changes import in_place, reading, tree

# A body may be 16 MiB, and a page that size helps nobody.
_TEXT = 100_000
_REASON = 2_000
_STEP_TEXT = 8_000
_MOST_STEPS = 200
_MOST_LINKS = 30
_MOST_ARTIFACTS = 30
_EVENTS = 40
_TELLING = ("summary", "reason", "activity", "path", "branch", "kind", "trunk", "key", "role")


class OpenedRow(Row):
    body: str
    body_is_cut: bool
    result: object
    reason: whole.Excerpt


class Attached(shapes.ArtifactWithBody):
    is_cut: bool


class Step(transcript.StepShape):
    number: int
    is_cut: bool


class Diff(TypedDict):
    about: str
    text: str


class Transcript(TypedDict):
    lens: transcript.Lens
    steps: list[Step]
    steps_omitted: int
    problem: str | None


class TaskPage(Moment, images.Gallery):
    task: OpenedRow
    follows: list[Row]
    followed_by: list[Row]
    runs: list[Agent]
    run_id: str | None
    files: list[FileNode]
    artifacts_omitted: int
    artifacts: list[Attached]
    # Those that are left out, without their bodies.
    older_artifacts: list[shapes.ArtifactShape]
    replies: list[questions.Reply]
    pull_requests: list[pull_requests.PullRequestShape]
    changes: list[reading.Change]
    # For work that had no worktree: what git saw change in the checkout while it ran.
    in_place: tree.Tree | None
    # The patches of `changes`, as one text.
    diff: Diff
    transcript: Transcript


class TimelineEvent(TypedDict):
    seq: int
    type: str
    at: float
    created_at: str
    task_id: str | None
    title: str | None
    agent: str | None
    detail: str


class Timeline(TypedDict):
    first: float | None
    first_at: str | None
    last: float | None
    # The changes on either side of the moment.
    earlier: float | None
    later: float | None
    events: list[TimelineEvent]


NO_HISTORY = Timeline(first=None, first_at=None, last=None, earlier=None, later=None, events=[])


def task(
    source: Source,
    prefix: str,
    at: float | None,
    run_id: str,
    lens: transcript.Lens,
    before: int | None = None,
) -> TaskPage:
    """The transcript ends just `before` the step of that number."""
    with source.read(at) as tx:
        found, maker = tasks.resolve(tx, prefix), Rows(tx, source.config)
        took = listings.claimants(tx, found.id)
        shown = next((run for run in took if run.id == run_id), took[0] if took else None)
        later = connections.followers(tx, found.id, _MOST_LINKS)
        earlier = [edge.target_task_id for edge in edges.outgoing(tx, found.id)[:_MOST_LINKS]]
        listed = artifacts.listing(tx, found.id)
        landing = landings.landing_events(tx, found)
        scope = scopes.get(tx, found.scope_id)
        record = worktrees.landing(tx, found.id)
        pulls = pull_requests.of_worktrees(tx, [record.scope_id if record else scope.id])
        when, (row,) = moment(tx, at), maker.of([found.id])
        follows = maker.of(filter(None, [*earlier, edges.replaced(tx, found.id)]))
        followed_by = maker.of(filter(None, [*later, edges.replacement(tx, found.id)]))
        claimants = [agents.shape(tx, run, maker.clashes) for run in took]
        if (holder := row["run"]) and holder.get("out_of_reach"):
            claimants = [holder if each["id"] == holder["id"] else each for each in claimants]
        files = agents.tree(tx, shown, maker.clashes) if shown else []
    # Bodies never change, and a rewind leaves them out.
    with source.read() as tx:
        body = whole.excerpt(tasks.body(tx, found.id), _TEXT)
        opened: OpenedRow = {
            **row,
            "body": body["text"],
            "body_is_cut": body["is_cut"],
            "result": details(tx, [found.id])[0]["result"] if at is None else {},
            "reason": whole.excerpt(whole.reason(tx, found.id) if at is None else "", _REASON),
        }
        own = artifacts.images(tx, found.id) if listed else {}
        attached = [_attached(tx, each, own.get(each.id)) for each in listed[-_MOST_ARTIFACTS:]]
        older = [shapes.artifact(each, own.get(each.id)) for each in listed[:-_MOST_ARTIFACTS]]
        gallery = images.gallery(tx, found.id, None if at is None else when["at"])
        replies = [r for r in questions.replies(tx, found.id) if r["created_at"] <= when["at"]]
    has_arrived = bool(landing.keys() & {"land.landed", "land.proposed"})
    changes: list[reading.Change] = []
    edited, problem = None, ""
    try:
        if at is None or has_arrived:
            changes = reading.of(source, found.id)
        if at is None and took and not changes:
            edited = in_place.of(found, scope, epoch(took[-1].created_at))
    except (PdxError, OSError) as error:
        problem = f"The change cannot be read: {one_line(str(error), 300)}"
    return {
        **when,
        "task": opened,
        "follows": follows,
        "followed_by": followed_by,
        "runs": claimants,
        "run_id": shown.id if shown else None,
        "files": files,
        "artifacts_omitted": len(listed) - len(attached),
        "artifacts": attached,
        "older_artifacts": older,
        **gallery,
        "replies": replies,
        "pull_requests": pulls,
        "changes": changes,
        "in_place": edited,
        "diff": _diff(changes, problem),
        "transcript": _transcript(source, shown, lens, at, before),
    }


def _attached(tx: Tx, artifact: Artifact, image: Image | None) -> Attached:
    body = whole.excerpt(artifacts.body(tx, artifact.id), _TEXT)
    return {**shapes.artifact(artifact, image), "body": body["text"], "is_cut": body["is_cut"]}


def _diff(changes: list[reading.Change], problem: str) -> Diff:
    text = "".join(file["patch"] or "" for change in changes for file in change["files"])
    if not changes:
        about = "No branch holds this task's work. Its edits are in the verbose lens."
    elif changes[-1]["file_count"]:
        about = f"Commit {(changes[-1]['commit'] or '')[:12]}"
    else:
        about = changes[-1]["note"] or "No file has changed."
    return {"about": problem or about, "text": text.removesuffix("\n")}


def _transcript(
    source: Source, run: Run | None, lens: transcript.Lens, at: float | None, before: int | None
) -> Transcript:
    view: Transcript = {"lens": lens, "steps": [], "steps_omitted": 0, "problem": None}
    if run is None:
        return {**view, "problem": "No run has claimed this task."}
    until = "9" if at is None else stamp(at)
    try:
        read = transcript.read(source.paths, run, lens)
        earlier = takewhile(lambda step: before is None or step.number < before, read)
        steps = (step for step in earlier if step.time <= until)
        last = deque(enumerate(steps), _MOST_STEPS)
    except (PdxError, OSError) as error:
        return {**view, "problem": one_line(str(error), 300)}
    view["steps_omitted"] = last[0][0] if last else 0
    view["steps"] = [_step(step) for _, step in last]
    return view


def _step(step: transcript.Step) -> Step:
    text, detail = whole.excerpt(step.text, _STEP_TEXT), whole.excerpt(step.detail, _STEP_TEXT)
    return {
        **step.as_json(),
        "text": text["text"],
        "detail": detail["text"],
        "number": step.number,
        "is_cut": step.is_cut or text["is_cut"] or detail["is_cut"],
    }


def timeline(tx: Tx, at: float | None) -> Timeline:
    """The span of history, and the events that lead up to a moment, latest first."""
    events = log.leading_up_to(tx, tx.now if at is None else at, _EVENTS)
    first, last = log.extent(tx)
    return {
        "first": first,
        "first_at": stamp(first) if first else None,
        "last": last,
        "earlier": log.change_before(tx, events[0].at) if events else None,
        "later": at and log.change_after(tx, at),
        "events": [
            {
                "seq": event.seq,
                "type": event.type,
                "at": event.at,
                "created_at": event.created_at,
                "task_id": event.task_id,
                "title": event.title and one_line(event.title[:1000], 200),
                "agent": event.agent,
                "detail": _gist(event.payload),
            }
            for event in events
        ],
    }


def _gist(payload: dict[str, object]) -> str:
    return next((one_line(str(payload[name]), 200) for name in _TELLING if payload.get(name)), "")
