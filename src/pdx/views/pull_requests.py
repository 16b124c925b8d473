"""A pull request as the terminal and the pages show it: its link, its CI and its reviews."""

import re
from collections.abc import Iterable
from typing import Literal, TypedDict

from pdx.domain.text import one_line
from pdx.domain.times import stamp
from pdx.store.landing import pull_requests
from pdx.store.landing.held import TITLE_PREFIX
from pdx.store.landing.pull_requests import Ci, PullRequest, Review, State
from pdx.store.records import scopes, tasks
from pdx.store.transaction import Tx

Mood = Literal["good", "bad", "neutral"]

_CI: dict[Ci, tuple[str, Mood]] = {
    "none": ("no CI yet", "neutral"),
    "pending": ("CI running", "neutral"),
    "passed": ("CI passed", "good"),
    "failed": ("CI failed", "bad"),
}
_REVIEW: dict[Review, tuple[str, Mood]] = {
    "none": ("no review yet", "neutral"),
    "approved": ("approved", "good"),
    "changes_requested": ("changes requested", "bad"),
}


class PullRequestShape(TypedDict):
    # Its latest land task.
    task_id: str
    title: str
    repo: str | None
    number: int
    url: str
    branch: str
    state: State
    draft: bool
    ci: Ci
    review: Review
    conflicts: bool
    opened_at: str


def shape(tx: Tx, pull: PullRequest) -> PullRequestShape:
    return {
        "task_id": pull.task_id,
        "title": one_line(tasks.get(tx, pull.task_id).title.removeprefix(TITLE_PREFIX)[:1000], 300),
        "repo": scopes.get(tx, pull.scope_id).parent_repo_path,
        "number": pull.number,
        "url": pull.url,
        "branch": pull.branch,
        "state": pull.state,
        "draft": pull.draft,
        "ci": pull.ci,
        "review": pull.review,
        "conflicts": pull.conflicts,
        "opened_at": stamp(pull.opened_at),
    }


def open_ones(tx: Tx) -> list[PullRequestShape]:
    """Those in trouble first, then the oldest."""
    found = [shape(tx, each) for each in pull_requests.listing(tx)]
    return sorted(found, key=lambda each: all(mood != "bad" for _, mood in standing(each)))


def of_worktrees(tx: Tx, scope_ids: Iterable[str]) -> list[PullRequestShape]:
    """The newest of each."""
    return [shape(tx, pull) for id in scope_ids if (pull := pull_requests.of_scope(tx, id))]


def standing(pull: PullRequestShape) -> list[tuple[str, Mood]]:
    if pull["state"] != "open":
        return [("merged", "good") if pull["state"] == "merged" else ("closed unmerged", "bad")]
    said: list[tuple[str, Mood]] = [("draft", "neutral")] if pull["draft"] else []
    said += [_CI[pull["ci"]], _REVIEW[pull["review"]]]
    return [*said, ("conflicts", "bad")] if pull["conflicts"] else said


def in_words(pull: PullRequestShape) -> str:
    return ", ".join(words for words, _ in standing(pull))


def is_web_link(url: str) -> bool:
    """A forge gave it, so it may name any scheme."""
    return re.fullmatch(r"https?://[^\s\\]+", url) is not None
