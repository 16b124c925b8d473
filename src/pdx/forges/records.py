"""What a forge tells. Every text in these records is outside text."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["github", "gitea"]
Method = Literal["merge", "squash", "rebase"]
PullState = Literal["open", "merged", "closed"]
# "none" is no status yet, which is not a pass.
CiState = Literal["none", "pending", "passed", "failed"]
Verdict = Literal["approved", "changes_requested", "commented", "dismissed"]


@dataclass(frozen=True)
class ForgeRepo:
    kind: Kind
    # With its scheme, port and sub-path, and no last slash: https://example.com/git
    site: str
    # OWNER/REPO
    slug: str

    @property
    def owner(self) -> str:
        return self.slug.partition("/")[0]

    @property
    def url(self) -> str:
        return f"{self.site}/{self.slug}"


@dataclass(frozen=True)
class Head:
    """The git branch that a pull request offers."""

    branch: str
    # OWNER/REPO, if the branch is not in the repo that the pull request is made to.
    fork: str | None = None


@dataclass(frozen=True)
class PullRequest:
    number: int
    url: str
    state: PullState
    title: str
    author: str
    draft: bool
    base: str
    head: Head
    head_commit: str
    # None while the forge cannot tell. It is a hint: only git knows.
    conflicts: bool | None
    merge_commit: str | None


@dataclass(frozen=True)
class Glance:
    """What one poll shows of a pull request."""

    pull: PullRequest
    # Of the head commit. None if it was not asked for, and would have cost a request.
    ci: CiState | None
    # Differs after a push, a review or a comment. CI does not move it.
    stamp: str
    # The forge says that its rules want another approval. Only GitHub tells.
    needs_approval: bool = False


@dataclass(frozen=True)
class Job:
    name: str
    url: str
    # The little that the forge itself says of the failure.
    summary: str
    # What the forge keeps its log under, if it has the log.
    log_id: str | None = None


@dataclass(frozen=True)
class Ci:
    """Failed as soon as one job has, though others may still run."""

    state: CiState
    failed: tuple[Job, ...] = ()
    running: int = 0


@dataclass(frozen=True)
class Review:
    id: str
    author: str
    verdict: Verdict
    body: str
    commit: str
    url: str


@dataclass(frozen=True)
class LineComment:
    id: str
    author: str
    body: str
    path: str
    # None if it is about the whole file.
    line: int | None
    # The line is one that the change removed, so its number is the old file's.
    on_old_side: bool = False
    # The same for all the comments of one thread.
    thread: str = ""


@dataclass(frozen=True)
class Comment:
    id: str
    author: str
    body: str
    url: str


@dataclass(frozen=True)
class Issue:
    number: int
    url: str
    title: str
    body: str
    author: str
    # Differs after any change to it.
    stamp: str


@dataclass(frozen=True)
class Access:
    """What the box's login finds in a repo."""

    default_branch: str
    may_push: bool
    # The ways to merge that the repo allows.
    methods: tuple[Method, ...]
    # OWNER/REPO of the repo that it is a fork of.
    parent: str | None
