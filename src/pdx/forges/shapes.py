"""The JSON that both kinds of forge answer alike, as far as the box reads it."""

from dataclasses import dataclass


@dataclass
class User:
    login: str


def name_of(user: User | None) -> str:
    """An account that was deleted has none."""
    return user.login if user else ""


@dataclass
class Repo:
    full_name: str


@dataclass
class Rights:
    push: bool


@dataclass
class Branch:
    protected: bool


@dataclass
class Permission:
    permission: str


@dataclass
class Side:
    label: str | None
    ref: str
    sha: str
    repo: Repo | None


@dataclass
class Pull:
    number: int
    html_url: str
    state: str
    title: str
    body: str | None
    user: User | None
    base: Side
    head: Side
    updated_at: str
    merged_at: str | None
    merge_commit_sha: str | None = None
    draft: bool = False
    # GitHub leaves these out of a list.
    mergeable: bool | None = None
    mergeable_state: str = ""
    comments: int = 0
    review_comments: int = 0


@dataclass
class Review:
    id: int
    user: User | None
    state: str
    body: str | None
    commit_id: str | None
    html_url: str
    # Only Gitea has these.
    dismissed: bool = False
    comments_count: int = 0


@dataclass
class Comment:
    id: int
    user: User | None
    body: str | None
    html_url: str


@dataclass
class Label:
    name: str


@dataclass
class Issue:
    number: int
    html_url: str
    title: str
    body: str | None
    user: User | None
    labels: list[Label] | None
    updated_at: str
    pull_request: object = None
