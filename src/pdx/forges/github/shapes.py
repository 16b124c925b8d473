"""The JSON that is GitHub's own, as far as the box reads it."""

from dataclasses import dataclass, field

from pdx.forges.shapes import Label, Repo, Rights, User


@dataclass
class Settings:
    default_branch: str
    permissions: Rights
    # Only those who may write are told these.
    allow_merge_commit: bool = True
    allow_squash_merge: bool = True
    allow_rebase_merge: bool = True
    parent: Repo | None = None


@dataclass
class Status:
    context: str
    state: str
    description: str | None
    target_url: str | None


@dataclass
class Output:
    title: str | None
    summary: str | None


@dataclass
class App:
    slug: str = ""


@dataclass
class CheckRun:
    id: int
    name: str
    conclusion: str | None
    html_url: str | None
    details_url: str | None
    output: Output
    app: App | None


@dataclass
class LineComment:
    id: int
    pull_request_review_id: int | None
    user: User | None
    body: str
    path: str
    # A comment whose line has changed since keeps only the original one.
    line: int | None = None
    original_line: int | None = None
    side: str | None = None
    subject_type: str = "line"
    in_reply_to_id: int | None = None


@dataclass
class Event:
    event: str
    actor: User | None
    label: Label | None = None


# The rest are of GraphQL, under the names that the queries give them.


@dataclass
class Count:
    total: int


@dataclass
class Rollup:
    state: str


@dataclass
class Commit:
    oid: str
    rollup: Rollup | None = None


@dataclass
class PullCommit:
    commit: Commit


@dataclass
class Commits:
    nodes: list[PullCommit]


@dataclass
class Pull:
    number: int
    url: str
    state: str
    title: str
    author: User | None
    draft: bool
    base: str
    branch: str
    head: str
    is_from_fork: bool
    source: Repo | None
    mergeable: str
    merged_as: Commit | None
    updated: str
    decision: str | None
    reviews: Count | None
    comments: Count
    commits: Commits


@dataclass
class Reviewer:
    may_push: bool


@dataclass
class Reviewers:
    nodes: list[Reviewer]


@dataclass
class Reviewed:
    reviews: Reviewers


@dataclass
class Fault:
    message: str
    type: str = ""


@dataclass
class Pulls:
    repository: dict[str, Pull | None] | None


@dataclass
class Polled:
    data: Pulls | None


@dataclass
class ReviewedPull:
    repository: dict[str, Reviewed]


@dataclass
class Asked:
    data: ReviewedPull


@dataclass
class Faults:
    errors: list[Fault] = field(default_factory=list)
