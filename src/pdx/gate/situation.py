"""Who is calling, and where: all that a decision depends on besides the call."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from pdx.config import logins, secrets
from pdx.config.load import Config
from pdx.config.sections.gate import Gate
from pdx.config.sections.landing import Landing, RepoSettings
from pdx.config.sections.limits import Limits
from pdx.domain.records import Scope
from pdx.domain.roles import CURATOR, DOUBT
from pdx.gate.disk import real, with_links
from pdx.store.withholding.places import Places, resolved
from pdx.system.paths import Paths

if TYPE_CHECKING:
    from pdx.sandbox.confinement import Confinement


def within(path: str, directory: str) -> bool:
    return path == directory or path.startswith(directory.rstrip("/") + "/")


def _skills(config: Config, role: str, scope: Scope) -> Iterable[Path]:
    if role not in config.settings.brains:
        return ()
    return config.agent(role, scope, config.paths.data).skills


def _landing(config: Config, scope: Scope) -> RepoSettings:
    place = scope.repo_path
    return config.section(Landing).for_repo(*[Path(place)] if place else [])


@dataclass(frozen=True)
class Situation:
    role: str
    scope: Scope
    paths: Paths
    settings: Gate
    run_id: str = "run_example"
    # The MCP servers that the user gave this role.
    mcp_servers: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))
    # The files of the box's tokens and apprise URLs, wherever the user keeps them.
    secret_files: tuple[str, ...] = ()
    limits: Limits = field(default_factory=Limits)
    # Gives the folders of the role's skills. Few calls need them.
    find_skills: Callable[[], Iterable[Path]] = tuple
    landing: RepoSettings = field(default_factory=RepoSettings)
    # None unless the run is in the sandbox.
    confinement: "Confinement | None" = None
    # Doubt's and the curator's. They may write only in a temp dir.
    reads_only: bool = False
    # Empty unless some repo is local only.
    local_only: Places = field(default_factory=dict)
    # Whether the run's harness is marked local.
    is_local: bool = False
    # Where local runs' harnesses keep their conversations, outside the box.
    local_transcripts: tuple[str, ...] = ()
    # The role's `shell`. None if it may run any command.
    shell: tuple[str, ...] | None = None
    # The call is to the browser that the box gave the run.
    in_browser: bool = False
    # The curator's. What would wait for a person is denied.
    never_asks: bool = False

    @classmethod
    def of(
        cls, config: Config, role: str, scope: Scope, run_id: str = run_id, is_local: bool = False
    ) -> "Situation":
        # A daemon that runs as a service reads its variables from the user dir.
        variables = filter(os.path.exists, [config.paths.user / ".env"])
        hidden = tuple(map(real, [*secrets.files(config).values(), *variables]))
        roles = config.rules.roles
        return cls(
            role,
            scope,
            config.paths,
            config.section(Gate),
            run_id,
            secret_files=hidden,
            limits=config.section(Limits),
            find_skills=partial(_skills, config, role, scope),
            landing=_landing(config, scope),
            # Turning her off takes her role away, and not a run that she has under way.
            reads_only=roles[role].reads_only if role in roles else role in (DOUBT, CURATOR),
            never_asks=roles[role].curates if role in roles else role == CURATOR,
            local_only=resolved(config.rules.local_only),
            is_local=is_local,
            shell=roles[role].shell if role in roles else None,
        )

    @property
    def is_screened(self) -> bool:
        """Whether there is text that the run's model may not read."""
        return bool(self.local_only) and not self.is_local

    def sees(self, path: str) -> bool:
        """The gate is outside the sandbox, and its reasons must not tell what is there."""
        return self.confinement is None or self.confinement.access(path) != "none"

    @cached_property
    def in_own_worktree(self) -> bool:
        """In one that the box made, nothing uncommitted is a person's."""
        return self.scope.kind == "worktree" and within(self.root, self.data)

    def in_a_skill(self, path: str) -> bool:
        return any(within(path, folder) for folder in self._skills)

    @cached_property
    def _skills(self) -> tuple[str, ...]:
        return tuple(map(real, self.find_skills()))

    @cached_property
    def all_skills(self) -> tuple[str, ...]:
        """Whoever gets them. People link a skill, its files, or its scripts into their dotfiles."""
        return with_links(self.paths.skills)

    def skill_under(self, directory: str) -> str | None:
        found = (each for each in self.all_skills if within(each, directory))
        return next(filter(os.path.lexists, found), None)

    @cached_property
    def skill_history(self) -> str:
        return real(self.paths.skill_history)

    @cached_property
    def root(self) -> str:
        return real(self.scope.canonical_path or self.paths.data)

    @cached_property
    def parent_repo(self) -> str | None:
        parent = self.scope.parent_repo_path
        return real(parent) if parent else None

    @cached_property
    def home(self) -> str:
        return real(self.env.get("HOME") or os.path.expanduser("~"))

    @cached_property
    def data(self) -> str:
        return real(self.paths.data)

    @cached_property
    def user(self) -> str:
        return real(self.paths.user)

    @cached_property
    def policy_file(self) -> str:
        """Resolved, because people link their config files into a dotfiles repo."""
        return real(self.paths.user / "supervisor.toml")

    @cached_property
    def agents_file(self) -> str:
        return real(self.paths.user / "agents.toml")

    @cached_property
    def temp_dirs(self) -> tuple[str, ...]:
        env = self.confinement.env if self.confinement else self.env
        spellings = (env.get("TMPDIR") or "/tmp", "/tmp", "/var/tmp", "/dev/shm")
        return tuple(dict.fromkeys(map(real, spellings)))

    @cached_property
    def moved_logins(self) -> tuple[tuple[str, str], ...]:
        moved = logins.moved(self.env, self.home, self.root)
        return tuple((real(place), usual) for place, usual in moved)

    @cached_property
    def identity(self) -> dict[str, str]:
        """The variables that tell `pithos` and `pdx` who calls, and about which box."""
        return {
            "PITHOS_RUN_ID": self.run_id,
            "PITHOS_DB": str(self.paths.database),
            "PDX_DATA_DIR": str(self.paths.data),
            "PDX_USER_DATA_DIR": str(self.paths.user),
        }
