"""What a pull request says: what was asked, what was done, the check, and the issue it closes."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pdx.domain.records import Task
from pdx.domain.roles import ESCALATE
from pdx.domain.text import fence_for, printable
from pdx.store.graph import artifacts, edges, pieces
from pdx.store.landing import issues, verifications
from pdx.store.records import scopes, tasks, worktrees
from pdx.store.transaction import Tx
from pdx.system.masking import known
from pdx.workspace import land_tasks
from pdx.workspace.landing.mending import quoted
from pdx.workspace.pulls import templates

# GitHub refuses a body of more than 65,536 characters. These add up to less.
LONGEST_TEMPLATE = 20_000
_LONGEST_PART = 15_000

# Shows as nothing, and keeps a forge from reading the word that it is in.
_JOINER = "\u2060"
_MENTION = re.compile(r"(?<![A-Za-z0-9])(@|&(?:commat|#0*64|#x0*40);)(?=[^\s\u2060])", re.I)
_CLOSING = re.compile(
    r"(?<![a-z])(cl|f|re)(?=(?:ose[sd]?|ix(?:e[sd])?|solve[sd]?|open(?:s|ed)?)[\W_]{1,8}"
    r"(?:https?://|gh-\d|[\w./-]{0,200}(?<=[#!])\d|[\w./-]{1,200}[#!]\d))",
    re.IGNORECASE,
)
_CHECK = re.compile(r"<!-- pdx-check -->.*?<!-- /pdx-check -->", re.DOTALL)


@dataclass(frozen=True)
class Story:
    """What the store has to tell of a change."""

    title: str
    asked: str
    report: str
    # The lines that name its issues.
    issues: str


def story(tx: Tx, land: Task, scope_id: str, repo_url: str) -> Story:
    """`repo_url` is the forge's, or empty if that is not known."""
    piece = pieces.of(tx, land.id)
    since = max((each.landed_at or "" for each in worktrees.landings(tx, scope_id)), default="")
    work = [
        each
        for each in piece.tasks
        if each.scope_id == scope_id
        and each.status == "done"
        and each.capability != ESCALATE
        and not verifications.get(tx, each.id)
        and (each.completed_at or "") >= since
    ]
    first = work[0] if work else land
    title = known.masked(land_tasks.title_of(land))
    request = _without_places(tx, scope_id, tasks.body(tx, first.id))
    undoes = next(filter(None, (each.undoes for each in worktrees.landings(tx, scope_id))), None)
    if undoes and (undone := worktrees.landing(tx, undoes)):
        # A reviewer knows no task's id.
        request = f"This reverts {undone.pull_request_url or undone.merge_commit}"
    return Story(
        # A person who writes "Fix #12" as a title means it.
        _without_mentions(title) if first.origin == "person" else harmless(title),
        request if title in request else f"{title}\n\n{request}",
        "\n\n".join(filter(None, (report_of(tx, each) for each in work))),
        "\n".join(_issue_lines(tx, land, scope_id, repo_url)),
    )


def body(told: Story, template: str, check: str) -> str:
    parts: dict[templates.Part, str] = {
        "asked": quotation(told.asked),
        "report": quotation(told.report),
        "check": check,
        "issues": told.issues,
    }
    # A template may show how to close an issue with a number that is somebody's real one.
    return templates.fill(_without_closing(printable(template)), parts) + "\n"


def check_part(
    command: Sequence[str], verdict: str, head: str, trunk: str, tip: str, verified: bool = False
) -> str:
    """`verdict` is "checked", or "unchecked" and why."""
    where = f"{head} merged onto {harmless(trunk)} at {tip}"
    if not command:
        said = "**Unchecked.** No check is set up for this repo, so none ran before the push."
    elif verdict == "checked":
        said = f"**Passed** on {where}:"
    else:
        why = harmless(known.masked(verdict.removeprefix("unchecked: ")))
        said = f"**Unchecked**, because {why}. It ran on {where}:"
    ran = f"\n\n{_code(harmless(known.masked(shlex.join(command))))}" if command else ""
    if verified:
        ran += "\n\nA second agent read the change against the request, and found nothing wrong."
    return f"<!-- pdx-check -->\n\n{said}{ran}\n\n<!-- /pdx-check -->"


def with_check(old_body: str, check: str) -> str:
    """People edit a description, so a later push changes only its part about the check."""
    return _CHECK.sub(lambda _: check, old_body, count=1)


def harmless(text: str) -> str:
    """It reads the same, but closes no issue, notifies nobody and hides nothing that follows."""
    return _without_mentions(_without_closing(printable(text))).replace("<!--", f"<{_JOINER}!--")


def _without_mentions(text: str) -> str:
    return _MENTION.sub(rf"\1{_JOINER}", text)


def _without_closing(text: str) -> str:
    return _CLOSING.sub(rf"\1{_JOINER}", text)


def quotation(text: str) -> str:
    """A block of code that it leaves open ends with it."""
    return _cut(quoted(harmless(known.masked(text).strip())), _LONGEST_PART) if text else ""


def _cut(text: str, most: int) -> str:
    text = known.masked(text).strip()
    return text if len(text) <= most else f"{text[:most]}\n\n(The rest is left out.)"


def _code(text: str) -> str:
    fence = fence_for(text)
    return f"{fence}\n{text}\n{fence}"


def report_of(tx: Tx, task: Task) -> str:
    """What its agent said of her work, for a reviewer."""
    result = json.loads(tasks.stored_result(tx, task.id))
    result = result if isinstance(result, dict) else {}
    own = artifacts.listing(tx, task.id, active_only=True)
    named = [each for each in own if each.id == result.get("report_id")]
    reports = named or [each for each in own if each.kind in ("report", "war_completion")]
    said = artifacts.body(tx, reports[-1].id) if reports else str(result.get("summary", ""))
    return _without_places(tx, task.scope_id, said)


def _without_places(tx: Tx, scope_id: str, text: str) -> str:
    """Where the repo is on this machine is of no use to a reviewer, and not theirs to know."""
    scope, ours = scopes.get(tx, scope_id), worktrees.get(tx, scope_id)
    roots = (ours.path, ours.repo) if ours else (scope.canonical_path, scope.parent_repo_path)
    name = Path(roots[1] or "").name
    for root in sorted(map(str, filter(None, roots)), key=len, reverse=True):
        place = rf"(?<![\w./-]){re.escape(root)}(?:(/)(?=[\w.])|(?!\.?[\w-]))"
        text = re.sub(place, lambda found: "" if found[1] else name, text)
    return text


def _issue_lines(tx: Tx, land: Task, scope_id: str, repo_url: str) -> Iterator[str]:
    for issue in issues.behind(tx, land.id):
        verb = "Part of" if _has_more_to_come(tx, issue.task_id, scope_id) else "Closes"
        yield f"{verb} #{issue.number}" if issue.repo == repo_url else f"{verb} {issue.url}"


def _has_more_to_come(tx: Tx, intake_id: str, scope_id: str) -> bool:
    """The issue was split, and a part beside this one has no pull request yet."""
    ours = {land.id for land in land_tasks.land_tasks(tx, scope_id)}
    for land in pieces.of(tx, intake_id).lands:
        other = land_tasks.scope_of(tx, land)
        is_proposed = any(each.pull_request_url for each in worktrees.landings(tx, other))
        queued = worktrees.tasks_with(tx, other, "queued")
        follows = any(e.target_task_id in ours for id in queued for e in edges.outgoing(tx, id))
        if other != scope_id and pieces.is_unfinished(tx, land) and not is_proposed and not follows:
            return True
    return False
