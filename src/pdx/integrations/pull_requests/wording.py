"""What War, a reviewer and the person are told about a pull request."""

from collections.abc import Sequence

from pdx.domain.text import one_line, printable
from pdx.forges.records import Job, LineComment, Review
from pdx.store.landing.findings import Finding
from pdx.store.landing.pull_requests import PullRequest
from pdx.system.masking import known
from pdx.workspace.pulls import description


def failed_ci(pull: PullRequest, logs: Sequence[tuple[Job, str]], others: Sequence[Job]) -> str:
    parts = [f"CI failed on {pull.head_commit[:12]}, the head of {pull.url}"]
    for job, log in logs:
        lines = [f"The job: {one_line(job.name)}", job.summary, job.url]
        lines += ["The end of its log:", log] if log.strip() else ["The forge has no log of it."]
        parts.append("\n".join(filter(None, lines)))
    if others:
        parts.append(f"These failed too: {', '.join(one_line(job.name) for job in others)}")
    return "\n\n".join(parts)


def request(pull: PullRequest, review: Review, comments: Sequence[LineComment]) -> str:
    who = f"{review.author} asks for changes to {pull.url}"
    parts = [f"{who}\nLines are as they were at {review.commit[:12]}.", review.body]
    parts += (f"{_place(each)}\n{each.body}" for each in comments)
    return "\n\n".join(filter(str.strip, parts))


def conflict(pull: PullRequest) -> str:
    return f"{pull.url} conflicts with the trunk. Merge the trunk into its branch. Do not rebase."


def bounded(evidence: str, url: str, most_bytes: int) -> str:
    """Masked before it is cut. A task quotes each line, so a line's end counts as three bytes."""
    text = printable(known.masked(evidence)).replace("\n", "\n> ").encode()
    cut = f"\n\nThe rest is over `body_bytes` in [limits], and was left out. It is at {url}"
    kept = text[:most_bytes].decode(errors="ignore").replace("\n> ", "\n")
    return kept + cut * (len(text) > most_bytes)


def answer(pull: PullRequest, finding: Finding, review: Review | None, report: str) -> str:
    whose = f"[the review]({review.url}) by @{review.author}" if review else "a review"
    said = description.quotation(report)
    return f"In answer to {whose}: {outcome(pull, finding)}\n\n{said}".strip()


def outcome(pull: PullRequest, finding: Finding) -> str:
    if pull.pushed_commit == finding.head_commit:
        return "the agent read it, and changed nothing."
    return f"the branch is now at {pull.pushed_commit}."


def unmended(pull: PullRequest, finding: Finding, mend: int) -> str:
    return (
        f"{finding.title}: {pull.url}\n\nThe work has already gone back to War as often as "
        f"`mend = {mend}` allows. The pull request stays open, and the box still follows it.\n\n"
        f"To have War try once more: pdx send-back {pull.task_id}\n"
        f"To fix it yourself, push to {pull.branch}.\n"
        f"If it is no longer wanted: pdx task drop {pull.task_id}"
    )


def closed(pull: PullRequest) -> str:
    return (
        f"{pull.url} was closed without being merged. The work is kept, on {pull.branch}. If the "
        "pull request is opened again, the box carries on with it. Someone chose to close it, so "
        "what follows is for the person to decide.\n\n"
        f"To offer the work in a new pull request: pdx land {pull.task_id}\n"
        f'To have War change it first: pdx send-back {pull.task_id} "TEXT"\n'
        f"If it is no longer wanted: pdx task drop {pull.task_id}"
    )


def _place(comment: LineComment) -> str:
    line = "" if comment.line is None else f":{comment.line}"
    return f"{comment.path}{line}{' (a line that was removed)' * comment.on_old_side}"
