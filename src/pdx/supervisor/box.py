"""The parts of one box that the supervisor and the daemon's services work with."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pdx.config.load import Config, effective
from pdx.domain.launches import Launch
from pdx.hosts.protocol import Host
from pdx.hosts.registry import Made, find, hosts
from pdx.store.db import Store
from pdx.store.supervision.holdups import Holdup
from pdx.supervisor.changes import Changes
from pdx.system.log import log_to
from pdx.system.masking import known
from pdx.system.paths import Paths

if TYPE_CHECKING:
    from pdx.config.sections.supervisor import Supervision
    from pdx.hosts.registry import RemoteRuns


@dataclass(frozen=True)
class Box:
    paths: Paths
    store: Store
    hosts: Mapping[str, Host]
    # What agents inherit.
    env: Mapping[str, str]
    # Usage lines for the prompts, from the real CLI.
    reference: Mapping[str, str]
    # Flags given to `pdx open`, which win over supervisor.toml.
    overrides: Mapping[str, float]
    # Runs that are recorded and that this process is still spawning. A pass leaves them alone.
    spawning: set[str] = field(default_factory=set)
    # The supervisor has stopped waiting for its launches. One that gets free must do no more.
    given_up: threading.Event = field(default_factory=threading.Event)
    changes: Changes = field(default_factory=Changes)
    # What the machine lacked as each run ended, kept while the store has no room to record it.
    shortages: dict[str, Holdup] = field(default_factory=dict)

    @classmethod
    def at(
        cls,
        paths: Paths,
        env: Mapping[str, str],
        reference: Mapping[str, str] | None = None,
        overrides: Mapping[str, float] | None = None,
    ) -> "Box":
        log_to(paths.log)
        # On a full disk the box still opens. Each launch notes them again.
        with suppress(OSError):
            known.note(paths.data, env)
        store = Store(paths.database, lambda: effective(paths).rules)
        # Not `or`: to count the commands is to import them all.
        usage = {} if reference is None else reference
        return cls(paths, store, hosts(paths, env), dict(env), usage, overrides or {})

    def host_of(self, launch: Launch) -> Host:
        return find(self.hosts, launch.host, launch.run.mode)

    @property
    def remote_runs(self) -> "RemoteRuns":
        assert isinstance(self.hosts, Made)
        return self.hosts.remote()

    def may_have_remote_runs(self) -> bool:
        """Without loading anything that they need."""
        return bool(self.config.settings.tables.get("hosts") or self.paths.tracks_remote_runs())

    @property
    def config(self) -> Config:
        return effective(self.paths)

    @property
    def settings(self) -> "Supervision":
        # Here, so that `pdx open` starts the daemon before it loads pydantic.
        from pdx.config.sections.supervisor import Supervision

        settings = self.config.section(Supervision)
        return settings.model_copy(update=self.overrides) if self.overrides else settings
