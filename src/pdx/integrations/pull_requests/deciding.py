"""What to do next about one open pull request. Nothing here reads or writes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from pdx.forges.records import Review
from pdx.store.landing import pull_requests
from pdx.store.landing.findings import Finding, Kind
from pdx.store.landing.pull_requests import PullRequest

# A forge lets nobody request changes to their own pull request, and the box's is often the
# person's own. So a review that only comments asks for changes if it starts with this.
ASKING = "/mend"
# A head that has had no status for this long is taken to be in a repo without CI.
NO_CI_SECONDS = 600

Verb = Literal["record", "send", "recheck", "leave", "answer", "end", "merge"]


@dataclass(frozen=True)
class Standing:
    pull: PullRequest
    findings: Sequence[Finding] = ()
    # The reviews that still ask for changes.
    requests: Sequence[Review] = ()
    # War or Hope has work to do in its worktree, or that work is broken.
    is_busy: bool = False
    mend: int = 0
    rounds_left: int = 0
    auto_merge: bool = False
    # The repo has a check of its own.
    has_check: bool = False
    # How long the box has seen this head.
    head_seconds: float = 0
    # The forge merges only a branch that has the newest trunk in it.
    is_behind: bool = False


@dataclass(frozen=True)
class Step:
    """One of these, about the finding with that key.

    record   store it, with its evidence
    send     give it to War
    recheck  give it to Hope, who needs no model unless git finds a real conflict
    leave    it waits on the person
    answer   tell the reviewer what was pushed
    end      there is no more to do about it
    merge    ask the forge to merge the checked head
    """

    verb: Verb
    key: str = ""


def review_key(review: Review) -> str:
    return f"review:{review.id}"


def may_ask(review: Review) -> bool:
    """Whether it counts, should its author have the right to write."""
    return review.verdict != "commented" or review.body.split()[:1] == [ASKING]


def read_reviews(
    reviews: Sequence[Review], writers: Collection[str]
) -> tuple[pull_requests.Review, list[Review]]:
    """The review state, and the requests that no approval by their author has since withdrawn."""
    requests: list[Review] = []
    verdicts: dict[str, str] = {}
    for each in reviews:
        if each.author not in writers or not may_ask(each):
            continue
        if each.verdict == "approved":
            requests = [other for other in requests if other.author != each.author]
        elif each.verdict != "dismissed":
            requests.append(each)
        if each.verdict != "commented":
            verdicts[each.author] = each.verdict
    # To dismiss someone's last verdict is to set aside those before it too.
    requests = [
        each
        for each in requests
        if each.verdict == "commented" or verdicts[each.author] != "dismissed"
    ]
    if "changes_requested" in verdicts.values():
        return "changes_requested", requests
    return ("approved" if "approved" in verdicts.values() else "none"), requests


def next_step(now: Standing) -> Step | None:
    """Each step changes the standing, so ask again after it."""
    causes = _causes(now)
    active = [each for each in now.findings if each.state != "over"]
    for finding in active:
        if verb := _ending(now, finding, finding.key in causes):
            return Step(verb, finding.key)
    known = {each.key: each for each in now.findings}
    for key, kind in causes.items():
        if _is_news(now, kind, known.get(key)):
            return Step("record", key)
    if now.is_busy:
        return None
    for finding in active:
        if finding.state != "sent" and (verb := _handling(now, finding)):
            return Step(verb, finding.key)
    return Step("merge") if not active and _may_merge(now) else None


def _causes(now: Standing) -> dict[str, Kind]:
    """All that the forge holds against it, by key. A conflict is first, since it stops CI."""
    pull, causes = now.pull, dict[str, Kind]()
    if pull.conflicts:
        causes[f"conflict:{pull.head_commit}"] = "conflict"
    causes |= dict.fromkeys(map(review_key, now.requests), "review")
    if pull.ci == "failed":
        causes[f"ci:{pull.head_commit}"] = "ci"
    elif now.auto_merge and pull.head_commit != pull.pushed_commit:
        causes[f"push:{pull.head_commit}"] = "push"
    elif now.auto_merge and now.is_behind:
        causes[f"behind:{pull.head_commit}"] = "behind"
    return causes


def _ending(now: Standing, finding: Finding, still_holds: bool) -> Verb | None:
    if finding.state != "sent":
        return None if still_holds else "end"
    if now.is_busy:
        return None
    if finding.kind == "review":
        return "answer"
    # CI that still fails is then found afresh, and costs another round. Hope would only give the
    # same answer about the same head, so the others stay until their cause has gone.
    return "end" if finding.kind == "ci" or not still_holds else None


def _is_news(now: Standing, kind: Kind, known: Finding | None) -> bool:
    if kind == "review":
        return known is None or (known.state == "over" and known.task_id is None)
    # The others are about a head that work under way is going to replace.
    return not now.is_busy and (known is None or known.state == "over")


def _handling(now: Standing, finding: Finding) -> Verb | None:
    is_stopped = any(each.state == "waiting" for each in now.findings) and not now.rounds_left
    if finding.kind in ("push", "behind"):
        return None if is_stopped else "recheck"
    if finding.kind == "conflict" and now.mend and not is_stopped:
        return "recheck"
    if now.rounds_left:
        return "send"
    return "leave" if finding.state == "new" else None


def _may_merge(now: Standing) -> bool:
    pull = now.pull
    is_checked = pull.head_commit == pull.pushed_commit and (pull.checked or not now.has_check)
    has_no_ci = pull.ci == "none" and now.head_seconds >= NO_CI_SECONDS
    is_green = pull.ci == "passed" or (has_no_ci and pull.review == "approved")
    is_opposed = pull.draft or pull.conflicts or pull.review == "changes_requested"
    return now.auto_merge and is_checked and is_green and not is_opposed
