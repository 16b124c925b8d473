"""The JSON of the report, which the terminal, the page and the daily message render too."""

from typing import NotRequired, TypedDict

from pdx.domain.records import FruitlessShape, ProposalShape, Suggestion, TaskStatus
from pdx.store.landing.verifications import VerificationShape
from pdx.store.supervision.spending import SpentShape
from pdx.views.overview.shapes import Wait
from pdx.views.pull_requests import PullRequestShape


class Outcome(TypedDict):
    task_id: str
    chain_id: str
    title: str
    repo: str | None
    at: str
    cost: SpentShape


class Change(Outcome):
    """Its task is the land task, and its cost that of the runs in its worktree."""

    commit: str
    checked: bool
    verification: NotRequired[VerificationShape]


class ByPullRequest(TypedDict):
    url: NotRequired[str]


class Landed(Change, ByPullRequest):
    trunk: str


class Followed(TypedDict):
    pull_request: NotRequired[PullRequestShape]


class Proposed(Change, Followed):
    branch: str
    url: str


class Failed(Outcome):
    status: TaskStatus
    cause: str


class Unanswered(TypedDict):
    """A call that was denied because nobody answered."""

    id: str
    role: str
    summary: str
    task_id: str | None
    # How often the same call was.
    count: int
    at: str


class Report(TypedDict):
    since: str
    until: str
    landed: list[Landed]
    proposed: list[Proposed]
    failed: list[Failed]
    unanswered: list[Unanswered]
    waiting: list[Wait]
    waiting_count: int
    # The open ones, however old. They do not wait on the person.
    suggestions: list[Suggestion]
    suggestion_count: int
    # The curator's open ones, which do not wait either. `proposed` is for pull requests.
    proposals: list[ProposalShape]
    fruitless_readings: list[FruitlessShape]
    # Tasks that finished, less landings and escalations.
    done: int
    cost: SpentShape
