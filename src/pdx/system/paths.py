"""Where a box keeps its files."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from pdx.domain.errors import ConfigError
from pdx.system.files import absolute

DATABASE = "pithos.sqlite"
DOORBELL = "doorbell.sock"
CONFINEMENT = "confinement.json"
CONTROL_SOCKET = "pdx.sock"
HOOK_RUNNER = ".run-hook"
HARNESS_HOME = "harness-home"
REMOTE = "remote.json"
# Begins the name of the temp folder of a run's browser.
BROWSER_PREFIX = "pdx-browser-"


@dataclass(frozen=True)
class RunFiles:
    """One run's files. They outlive the supervisor, which is how the next one adopts the run."""

    runs: Path
    run_id: str

    @cached_property
    def dir(self) -> Path:
        return self.runs / self.run_id

    @property
    def stdout(self) -> Path:
        return self.runs / f"{self.run_id}.stdout.log"

    @property
    def stderr(self) -> Path:
        return self.runs / f"{self.run_id}.stderr.log"

    @property
    def pid(self) -> Path:
        return self.runs / f"{self.run_id}.pid"

    @property
    def prompt(self) -> Path:
        return self.dir / "prompt.md"

    @property
    def first_message(self) -> Path:
        return self.dir / "first-message.md"

    @property
    def confinement(self) -> Path:
        """There only if the run is in the sandbox."""
        return self.dir / CONFINEMENT

    @property
    def remote(self) -> Path:
        """There only if the run is on another machine."""
        return self.dir / REMOTE

    @property
    def browser(self) -> Path:
        """There only if the run has a browser."""
        return self.dir / "browser.json"

    @property
    def harness_home(self) -> Path:
        """A confined run's, which that run can write. Nothing in it is to be trusted."""
        return self.dir / HARNESS_HOME


@dataclass(frozen=True)
class Paths:
    data: Path
    user: Path

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> "Paths":
        # A command asks several times, so the usual layout costs one system call.
        data, user = env.get("PDX_DATA_DIR") or "~/.pdx", env.get("PDX_USER_DATA_DIR")
        paths = _paths(absolute(data), absolute(user) if user else None)
        if not paths._has_user_dir_inside or os.path.islink(paths.user):
            paths._refuse_overlap()
        return paths

    @cached_property
    def _has_user_dir_inside(self) -> bool:
        return self.user == self.data / "config"

    def _refuse_overlap(self) -> None:
        data, user = self.data.resolve(), self.user.resolve()
        if (data.is_relative_to(user) or user.is_relative_to(data)) and user != data / "config":
            raise ConfigError(
                f"The user dir {self.user} overlaps the data dir {self.data}, so --nuke could "
                f"delete it. Set PDX_USER_DATA_DIR to {self.data / 'config'} or to a directory "
                "elsewhere."
            )

    @cached_property
    def database(self) -> Path:
        return self.data / DATABASE

    @property
    def doorbell(self) -> Path:
        return self.data / DOORBELL

    @property
    def log(self) -> Path:
        return self.data / "pdx.jsonl"

    @property
    def lock(self) -> Path:
        return self.data / "daemon.lock"

    @property
    def control_socket(self) -> Path:
        return self.data / CONTROL_SOCKET

    @property
    def intake_socket(self) -> Path:
        return self.data / "intake.sock"

    @property
    def warm_socket(self) -> Path:
        return self.data / "warm.sock"

    @property
    def bin(self) -> Path:
        """This box's `pdx` and `pithos`, first on every agent's PATH."""
        return self.data / "bin"

    @property
    def hook_runner(self) -> Path:
        """Runs its arguments. With none it refuses, and never reads its input."""
        return self.bin / HOOK_RUNNER

    @property
    def links(self) -> Path:
        return self.data / "links"

    @property
    def link_bell(self) -> Path:
        """Tells the warm server that a link has been made or removed."""
        return self.data / "links.sock"

    @property
    def hosts_socket(self) -> Path:
        """Where the daemon lends its streams to the box's other processes."""
        return self.data / "hosts.sock"

    @cached_property
    def tracked(self) -> Path:
        """Has a file for each run that the box has on another machine."""
        return self.data / "hosts" / "tracked"

    def tracks_remote_runs(self) -> bool:
        return any(self.tracked.glob("*"))

    def link(self, run_id: str) -> Path:
        """All that a confined run sees of the box's sockets and commands."""
        return self.links / run_id

    def link_bin(self, run_id: str) -> Path:
        return self.link(run_id) / "bin"

    @cached_property
    def runs(self) -> Path:
        return self.data / "runs"

    @cached_property
    def skills(self) -> Path:
        return self.user / "skills"

    @property
    def skill_history(self) -> Path:
        """A git dir, with every version of the skills and of the memory files that it changed."""
        return self.user / "history.git"

    @property
    def backups(self) -> Path:
        return self.data / "backups"

    @property
    def worktrees(self) -> Path:
        return self.data / "worktrees"

    @property
    def sandbox(self) -> Path:
        """The scratch space, caches and proxies of confined programs."""
        return self.data / "sandbox"

    def has_lent_worktrees(self) -> bool:
        """Those need a sandbox, whatever config says by now."""
        return any(self.worktrees.glob(".*.lent"))

    def run_files(self, run_id: str) -> RunFiles:
        return RunFiles(self.runs, run_id)


@lru_cache(maxsize=8)
def _paths(data: Path, user: Path | None) -> Paths:
    return Paths(data, user or data / "config")
