"""Where a box keeps its files."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pdx.domain.errors import ConfigError
from pdx.system.files import absolute

DATABASE = "pithos.sqlite"
DOORBELL = "doorbell.sock"
CONTROL_SOCKET = "pdx.sock"


@dataclass(frozen=True)
class RunFiles:
    """One run's files. They outlive the supervisor, which is how the next one adopts the run."""

    runs: Path
    run_id: str

    @property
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


@dataclass(frozen=True)
class Paths:
    data: Path
    user: Path

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> "Paths":
        data = absolute(env.get("PDX_DATA_DIR") or "~/.pdx")
        user = absolute(env.get("PDX_USER_DATA_DIR") or data / "config")
        real_data, real_user = data.resolve(), user.resolve()
        nested = real_data.is_relative_to(real_user) or real_user.is_relative_to(real_data)
        if nested and real_user != real_data / "config":
            raise ConfigError(
                f"The user dir {user} overlaps the data dir {data}, so --nuke could delete it. "
                f"Set PDX_USER_DATA_DIR to {data / 'config'} or to a directory elsewhere."
            )
        return cls(data, user)

    @property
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
    def runs(self) -> Path:
        return self.data / "runs"

    @property
    def backups(self) -> Path:
        return self.data / "backups"

    @property
    def worktrees(self) -> Path:
        return self.data / "worktrees"

    def run_files(self, run_id: str) -> RunFiles:
        return RunFiles(self.runs, run_id)
