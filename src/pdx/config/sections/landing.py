import os
from pathlib import Path
from typing import Annotated, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat

from pdx.config.section import Section, Table
from pdx.config.sections.notify import SecretFile
from pdx.system.files import on_disk


def _rooted(spelling: str) -> str:
    if not spelling.startswith(("/", "~/")):
        raise ValueError(f"names {spelling!r}, which is not a path that starts with / or ~/")
    return spelling


def _inside_the_repo(pattern: str) -> str:
    parts = Path(pattern).parts
    if not parts or pattern.startswith(("/", "~")) or {"..", ".git"} & set(parts):
        raise ValueError(f'must be a path inside the repo, such as ".env", not {pattern!r}')
    if any("**" in part and part != "**" for part in parts):
        raise ValueError(f"uses ** inside a name in {pattern!r}. Write it between slashes")
    return pattern


def _argv(words: tuple[str, ...]) -> tuple[str, ...]:
    if len(words) == 1 and " " in words[0] and not words[0].startswith("/"):
        raise ValueError('needs one item for each word, as in ["make", "test"]')
    if any("\0" in word for word in words):
        raise ValueError("cannot hold a NUL character")
    return words


def _web_address(spelling: str) -> str:
    parts = urlsplit(spelling)
    if "@" in parts.netloc:
        raise ValueError("cannot hold a user or a token. Give the address alone")
    is_plain = parts.port != 0 and spelling.isprintable() and not {" ", "?", "#"} & set(spelling)
    if parts.scheme not in ("http", "https") or not parts.hostname or not is_plain:
        raise ValueError('must be a web address, such as "https://git.example.com"')
    return spelling.rstrip("/")


Directory = Annotated[str, AfterValidator(_rooted)]
Command = Annotated[tuple[str, ...], AfterValidator(_argv)]
Name = Annotated[str, Field(min_length=1)]


def real(spelling: str) -> Path:
    return Path(on_disk(os.path.expanduser(spelling)))


class RepoSettings(Table):
    mode: Literal["merge", "pr"] = "merge"
    check: Command = ()
    check_seconds: PositiveFloat = 1800
    push: bool = False
    remote: Name = "origin"
    trunk: Name | None = None
    setup: Command = ()
    setup_seconds: PositiveFloat = 600
    copy_files: tuple[Annotated[str, AfterValidator(_inside_the_repo)], ...] = ()
    method: Literal["merge", "squash", "rebase"] = "merge"
    parallel: Annotated[int, Field(ge=1, le=64)] = 1
    mend: NonNegativeInt = 0
    hold: bool = False
    verify: bool = False
    forge: Literal["github", "gitea"] | None = None
    forge_url: Annotated[str, AfterValidator(_web_address)] | None = None
    push_remote: Name | None = None
    draft: bool = False
    wait_for_merge: bool = False
    auto_merge: bool = False
    issue_label: Name | None = None
    poll_seconds: PositiveFloat = 30
    local_only: bool = False

    @property
    def head_remote(self) -> str:
        """Where the git branch of a pull request goes."""
        return self.push_remote or self.remote

    @property
    def lands_on_remote(self) -> bool:
        """Then the remote's trunk is the truth, and the local one only follows it."""
        return self.push or self.mode == "pr"


class Landing(RepoSettings, Section):
    table: ClassVar[str] = "landing"

    repos: dict[Directory, RepoSettings] = Field(default_factory=dict)
    # By site, so that a token goes to no forge but its own.
    token_files: dict[Annotated[str, AfterValidator(_web_address)], SecretFile] = Field(
        default_factory=dict
    )
    share_tokens: bool = False

    def for_repo(self, *places: Path) -> RepoSettings:
        """These settings, under those of each entry that is one of the places or is above one."""
        settings: RepoSettings = self
        for spelling in sorted(self.repos, key=lambda each: len(real(each).parts)):
            if any(real(str(place)).is_relative_to(real(spelling)) for place in places):
                given = self.repos[spelling].model_dump(exclude_unset=True)
                settings = settings.model_copy(update=given)
        return settings
