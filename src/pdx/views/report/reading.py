"""Reads the report from the store. It calls no model and runs no git."""

from pdx.config.load import Config
from pdx.domain.records import FruitlessShape, ProposalShape
from pdx.domain.text import one_line
from pdx.domain.times import stamp
from pdx.store import suggestions
from pdx.store.landing import verifications
from pdx.store.landing.pull_requests import with_url
from pdx.store.records import tasks
from pdx.store.records.events import DAY
from pdx.store.reports import escalations, outcomes
from pdx.store.supervision import approvals, spending
from pdx.store.transaction import Tx
from pdx.views import pull_requests
from pdx.views.overview import needs_person, phrases
from pdx.views.report.shapes import (
    ByPullRequest,
    Change,
    Failed,
    Followed,
    Landed,
    Proposed,
    Report,
    Unanswered,
)

# Beyond this many escalations or suggestions, the rest are counted and not listed.
_MOST_WAITING = 1000


def report(tx: Tx, config: Config, since: float | None = None) -> Report:
    """Of the last 24 hours, by default. What waits is what waits now, however old."""
    since = tx.now - DAY if since is None else since
    items = needs_person.waiting(tx, config, _MOST_WAITING)
    return {
        "since": stamp(since),
        "until": stamp(tx.now),
        "landed": [_landed(tx, each) for each in outcomes.landed(tx, since)],
        "proposed": [_proposed(tx, each) for each in outcomes.proposed(tx, since)],
        "failed": _failed(tx, since),
        "unanswered": _unanswered(tx, since),
        "waiting": [item.as_json(tx.now) for item in items],
        "waiting_count": len(items) + needs_person.left_out(tx, _MOST_WAITING),
        "suggestions": suggestions.listing(tx, _MOST_WAITING),
        "suggestion_count": suggestions.count_open(tx),
        "proposals": proposals(tx, config),
        "fruitless_readings": _fruitless(tx, since),
        "done": outcomes.count_done(tx, since),
        "cost": spending.after(tx, since).as_json(),
    }


def proposals(tx: Tx, config: Config, decided_since: str | None = None) -> list[ProposalShape]:
    """A box that has never used the curator loads none of her code."""
    if not tasks.any_reading(tx):
        return []
    from pdx.curator import showing

    return showing.listing(tx, config.paths, decided_since)


def _fruitless(tx: Tx, since: float) -> list[FruitlessShape]:
    if not tasks.any_reading(tx):
        return []
    from pdx.curator import showing

    return showing.fruitless(tx, stamp(since))


def _landed(tx: Tx, arrival: outcomes.Arrival) -> Landed:
    link: ByPullRequest = {"url": arrival.url} if arrival.url else {}
    return {**_change(tx, arrival), "trunk": arrival.trunk, **link}


def _proposed(tx: Tx, arrival: outcomes.Arrival) -> Proposed:
    pull = with_url(tx, arrival.scope_id, arrival.url)
    followed: Followed = {"pull_request": pull_requests.shape(tx, pull)} if pull else {}
    return {**_change(tx, arrival), "branch": arrival.branch, "url": arrival.url, **followed}


def _change(tx: Tx, arrival: outcomes.Arrival) -> Change:
    change: Change = {
        "task_id": arrival.task_id,
        "chain_id": arrival.chain_id,
        "title": one_line(arrival.title),
        "repo": arrival.repo,
        "at": arrival.at,
        "cost": spending.in_scope(tx, arrival.scope_id, arrival.previous_at, arrival.at).as_json(),
        "commit": arrival.commit,
        "checked": arrival.checked,
    }
    if verdict := verifications.shape(tx, tasks.get(tx, arrival.task_id)):
        change["verification"] = verdict
    return change


def _failed(tx: Tx, since: float) -> list[Failed]:
    found = outcomes.failed(tx, since)
    costs = spending.of_tasks(tx, [task.id for task, _ in found])
    return [
        {
            "task_id": task.id,
            "chain_id": task.chain_id,
            "title": one_line(task.title),
            "repo": repo,
            "at": task.completed_at or task.updated_at,
            "cost": costs.get(task.id, spending.NO_RUNS).as_json(),
            "status": task.status,
            "cause": phrases.cause(escalations.why_broken(tx, task.id)),
        }
        for task, repo in found
    ]


def _unanswered(tx: Tx, since: float) -> list[Unanswered]:
    calls: dict[tuple[str, str], list[approvals.Approval]] = {}
    for each in approvals.unanswered(tx, since):
        calls.setdefault(approvals.sameness(tx, each), []).append(each)
    return [
        {
            "id": last.id,
            "role": last.role,
            "summary": one_line(last.summary, 300),
            "task_id": last.task_id,
            "count": len(earlier) + 1,
            "at": stamp(last.decided_at or last.expires_at),
        }
        for *earlier, last in calls.values()
    ]
