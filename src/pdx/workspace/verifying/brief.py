"""The body of Doubt's task: all that was asked, what the author says, and the diff."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pdx.domain.graph import walk
from pdx.domain.records import Task
from pdx.domain.roles import ESCALATE, READING
from pdx.domain.text import fence_for, one_line, printable
from pdx.store.graph import artifacts, edges, pieces
from pdx.store.landing import verifications
from pdx.store.messaging import forwarding
from pdx.store.records import local_work, tasks, worktrees
from pdx.store.reports import background
from pdx.store.transaction import Tx
from pdx.system.masking import known
from pdx.workspace import git, land_tasks
from pdx.workspace.changes.diffs import Diff
from pdx.workspace.landing.change import Change
from pdx.workspace.landing.mending import quoted
from pdx.workspace.landing.source import listed

# All of it fits a first message, which carries 30,000 characters of a body.
_WHOLE, _HISTORY, _SHORTEST_PART = 29_000, 12_000, 300
_MOST_LISTED = 40
_NEXT_FILE = re.compile(r"^(?=diff --git )", re.MULTILINE)


@dataclass(frozen=True)
class Part:
    heading: str
    text: str
    # The task that has the whole of it.
    task_id: str


def history(tx: Tx, land: Task, scope_id: str) -> list[Part]:
    """From the first request to the last report, in order."""
    # The request may have other parts, or a design, in a local-only repo.
    with local_work.quoting_for(tx, land.id):
        return _history(tx, land, scope_id)


def _history(tx: Tx, land: Task, scope_id: str) -> list[Part]:
    landings = worktrees.landings(tx, scope_id)
    since = max((each.landed_at or "" for each in landings), default="")
    work = [t for t in verifications.work_in(tx, scope_id) if (t.completed_at or "") >= since]
    above = walk([land.id, *(task.id for task in work)], lambda id: _led_to(tx, id))
    planning = [
        task
        for id in above
        if (task := tasks.get(tx, id)).capability in READING and not edges.replacement(tx, id)
    ]
    rejected = [
        tasks.get(tx, each.task_id)
        for each in verifications.given(tx, scope_id)
        if each.verdict == "rejected"
    ]
    # An undo, or commits that the person made, have only the land task's words.
    is_bare = not work or any(each.undoes for each in landings)
    told = [*planning, *work, *(t for t in rejected if (t.completed_at or "") >= since)]
    parts = [
        part
        for task in sorted([*told, *[land] * is_bare], key=lambda task: task.seq)
        for part in _of_task(tx, task)
    ]
    return [*parts, *_other_parts(tx, land, scope_id)]


def compose(
    told: Sequence[Part], work: Change, diff: Diff, patch: str, check: Sequence[str], room: int
) -> str:
    """`room` is the most bytes that a body may have."""
    repo, head = work.source.repo, str(work.source.commit)
    flags = ("--no-walk=unsorted", "--no-show-signature", "--format=%h %an: %s")
    own = (*work.own.commits, *work.own.merges)
    commits = git.run(repo, "log", *flags, *own[-_MOST_LISTED:], "--").split("\n")
    base = git.ask(repo, "merge-base", str(diff.base), head) or str(diff.base)
    files = [f"{each.status} {each.path} (+{each.added} -{each.removed})" for each in diff.files]
    checked = f"The check passed on it: `{shlex.join(check)}`" if check else "It has no check."
    opening = "\n\n".join(
        [
            "Judge whether this change does what was asked. Your directory has it checked out, at "
            f"{head[:12]}. {checked}",
            "## What was asked, and what was said of it",
            *_fitted(told),
            "## The commits",
            listed([one_line(each, 100) for each in commits]),
            "## The diff",
            listed([one_line(each, 140) for each in files], _MOST_LISTED),
        ]
    )
    shown, is_whole = _some_files(known.masked(patch), _WHOLE - len(opening))
    rest = (
        "That is not the whole diff. Read each file that it lacks, with: "
        f"git diff {base[:12]} {head[:12]} -- PATH"
    )
    body = printable("\n\n".join(filter(None, [opening, shown, "" if is_whole else rest])))
    if len(body.encode()) <= room:
        return body
    return f"{body.encode()[: max(room - 200, 0)].decode(errors='ignore')}\n\n{rest}"


def cut(text: str, most: int, task_id: str) -> str:
    text = known.masked(text).strip()
    if len(text) <= most:
        return text
    return f"{text[:most]}\n\n(Cut short. Read the rest: pithos task inspect {task_id} --full)"


def _led_to(tx: Tx, task_id: str) -> list[str]:
    """A recipe's steps have no cause, so a design that it follows counts too."""
    followed = [id for id in edges.awaited(tx, task_id) if tasks.get(tx, id).capability in READING]
    replaced = filter(None, [edges.replaced(tx, task_id)])
    return [*pieces.causes_of(tx, task_id), *followed, *replaced]


def _of_task(tx: Tx, task: Task) -> Iterator[Part]:
    if earlier := verifications.get(tx, task.id):
        heading = f"You rejected an earlier version, {earlier.source_commit[:12]}"
        yield Part(heading, verifications.findings(tx, earlier), task.id)
        return
    title, body = one_line(task.title, 300), tasks.opening(tx, task.id, _HISTORY + 1)
    if task.origin == "system" and task.title.startswith("Mend: "):
        # Its body is a log, or the findings that are here already.
        yield Part(f"The box sent it back to be mended, as {task.id}", "", task.id)
    else:
        heading = f"Asked by {background.sender(tx, task)}, as {task.id} ({task.capability})"
        yield Part(heading, body if title in body else f"{title}\n\n{body}", task.id)
    for heard in forwarding.read_by_earlier_attempts(tx, task.id):
        yield Part(f"A message to {task.id}, from {heard['sender']}", heard["text"], task.id)
    if task.capability != land_tasks.LAND:
        who = "The outcome of" if task.capability in READING else "The author's report on"
        attached = artifacts.listing(tx, task.id, active_only=True)
        said = artifacts.body(tx, attached[-1].id) if attached else background.summary(tx, task.id)
        if said:
            yield Part(f"{who} {task.id}", said, task.id)


def _other_parts(tx: Tx, land: Task, scope_id: str) -> Iterator[Part]:
    """Without these, one part of a request that was split would look like half of it."""
    request = pieces.request(tx, land.id)
    others = [
        f"{task.id} ({task.status}): {one_line(task.title, 160)}"
        for task in pieces.of(tx, request.id).tasks
        if task.scope_id != scope_id
        and task.capability not in (*READING, ESCALATE, land_tasks.LAND)
        and task.origin != "system"
        and task.status != "cancelled"
    ]
    if others:
        heading = "The request was split. These parts land by themselves, and are not missing here"
        yield Part(heading, listed(others, _MOST_LISTED), request.id)


def _fitted(parts: Sequence[Part]) -> Iterator[str]:
    """The longest give way first, so that none is lost."""
    most, room = _HISTORY, _HISTORY
    lengths = sorted(len(part.text) for part in parts)
    for done, length in enumerate(lengths):
        if length > (share := room // (len(lengths) - done)):
            most = max(share, _SHORTEST_PART)
            break
        room -= length
    for part in parts:
        text = cut(part.text, most, part.task_id)
        yield f"{part.heading}:\n\n{quoted(text)}" if text else f"{part.heading}."


def _some_files(patch: str, room: int) -> tuple[str, bool]:
    """Each file whole or not at all, so that a lock file crowds out no code. True if all fit."""
    files = [each for each in _NEXT_FILE.split(patch) if each]
    kept = set()
    for at in sorted(range(len(files)), key=lambda at: len(files[at])):
        if (room := room - len(files[at])) >= 0:
            kept.add(at)
    text = "".join(each for at, each in enumerate(files) if at in kept).rstrip("\n")
    fence = fence_for(text)
    return text and f"{fence}diff\n{text}\n{fence}", len(kept) == len(files)
