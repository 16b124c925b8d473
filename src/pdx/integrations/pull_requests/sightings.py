"""Brings the store's record of a pull request up to what the forge shows."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pdx.forges import answering
from pdx.forges.protocol import Forge
from pdx.forges.records import Glance, Review
from pdx.integrations.pull_requests import deciding
from pdx.store.landing import pull_requests
from pdx.store.landing.pull_requests import PullRequest
from pdx.workspace import git

# Gitea's times are whole seconds, so a review in the second of a look leaves the stamp as it was.
_STAMP_SECONDS = 1.5
# Gitea says that it cannot merge for as long as it is working that out.
_CONFLICT_SECONDS = 5
# A forge may show the head before a push for a while.
LAG_SECONDS = 300


@dataclass
class Sighting:
    """What is remembered between rounds. None of it is needed after a restart, only asked again."""

    changed_at: float
    looked_at: float
    head: str = ""
    head_since: float = 0
    # The branch that it would be merged into, which anyone who may write can change.
    base: str = ""
    stamp: str | None = None
    stamp_since: float = 0
    # Its reviews have been read late enough that no other can hide behind this stamp.
    is_settled: bool = False
    review: pull_requests.Review = "none"
    requests: list[Review] = field(default_factory=list)
    conflicts_since: float | None = None
    ask_again_at: float = 0
    lags_since: float | None = None
    refusals: int = 0
    merge_at: float = 0
    # The forge would merge it, if it had the newest trunk in it.
    is_behind: bool = False

    def note_change(self, now: float) -> None:
        self.changed_at, self.refusals, self.merge_at, self.is_behind = now, 0, 0, False


def lags(repo: Path, pull: PullRequest, glance: Glance, seen: Sighting, now: float) -> bool:
    """Whether the forge has yet to notice Hope's push. The old head's CI counts for nothing."""
    head, pushed = glance.pull.head_commit, pull.pushed_commit
    is_older = (
        head not in (pull.head_commit, pushed)
        and all(git.commit_of(repo, each) for each in (head, pushed))
        and git.contains(repo, pushed, head)
    )
    seen.lags_since = (seen.lags_since or now) if is_older else None
    return seen.lags_since is not None and now - seen.lags_since < LAG_SECONDS


def facts(
    forge: Forge, pull: PullRequest, glance: Glance, seen: Sighting, now: float
) -> dict[str, Any]:
    """The columns of an open pull request. It asks only about what may have changed."""
    shown, ci = glance.pull, glance.ci
    if shown.head_commit != seen.head:
        seen.head, seen.head_since, seen.conflicts_since = shown.head_commit, now, None
        seen.note_change(now)
    seen.base = shown.base
    if glance.stamp != seen.stamp:
        seen.stamp, seen.stamp_since, seen.is_settled = glance.stamp, now, False
        seen.note_change(now)
    is_same_head = shown.head_commit == pull.head_commit
    if ci is None:
        ci = pull.ci if is_same_head else forge.ci(shown.head_commit).state
    else:
        seen.looked_at = now
    is_late_enough = now - seen.stamp_since >= _STAMP_SECONDS
    if not seen.is_settled:
        seen.review, seen.requests = _reviews(forge, pull.number)
        seen.is_settled = is_late_enough
    if shown.conflicts and (seen.conflicts_since is None or now >= seen.ask_again_at):
        # Gitea puts off working that out for an idle one, until it is asked for by its number.
        # It can also drop that job, so it is asked again, each time after twice as long.
        forge.pull(pull.number)
        seen.ask_again_at = now + max(now - (seen.conflicts_since or now), _CONFLICT_SECONDS)
    return {
        "state": "open",
        "ended_at": None,
        "head_commit": shown.head_commit,
        "draft": shown.draft,
        "ci": ci,
        "review": seen.review,
        "conflicts": _conflicts(shown.conflicts, pull.conflicts and is_same_head, seen, now),
    }


def _reviews(forge: Forge, number: int) -> tuple[pull_requests.Review, list[Review]]:
    reviews = [
        each
        for each in forge.reviews(number)
        if deciding.may_ask(each) and not answering.is_own(each.body)
    ]
    authors = {each.author for each in reviews}
    writers = {each for each in authors if forge.may_write(each, reviewed=number)}
    return deciding.read_reviews(reviews, writers)


def _conflicts(said: bool | None, before: bool, seen: Sighting, now: float) -> bool:
    if not said:
        seen.conflicts_since = None
        return before if said is None else False
    seen.conflicts_since = seen.conflicts_since or now
    return before or now - seen.conflicts_since >= _CONFLICT_SECONDS
