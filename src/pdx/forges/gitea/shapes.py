"""The JSON that is Gitea's own, as far as the box reads it."""

from dataclasses import dataclass

from pdx.forges.shapes import Label, Repo, Rights, User


@dataclass
class Settings:
    default_branch: str
    permissions: Rights
    allow_merge_commits: bool
    allow_squash_merge: bool
    allow_rebase: bool
    parent: Repo | None = None


@dataclass
class Status:
    context: str
    status: str
    description: str
    target_url: str


@dataclass
class Run:
    id: int


@dataclass
class RunJob:
    id: int
    html_url: str


@dataclass
class LineComment:
    id: int
    user: User | None
    body: str
    path: str
    # The line in the new file, or 0 and the line in the old one.
    position: int
    original_position: int


@dataclass
class Event:
    type: str
    user: User | None
    label: Label | None
    # "1" if the label was put on.
    body: str


@dataclass
class Team:
    id: int
    permission: str
    units_map: dict[str, str] | None

    @property
    def writes_code(self) -> bool:
        level = (self.units_map or {}).get("repo.code")
        return self.permission in ("admin", "owner") or level in ("write", "admin", "owner")
