"""Which hosts could take a piece of work. The plan picks among them, and the views quote them."""

from collections.abc import Mapping
from pathlib import Path

from pdx.config.load import Config
from pdx.config.sections.hosts import Hosts
from pdx.domain.records import Scope
from pdx.domain.roles import Mode, Role
from pdx.domain.text import one_line
from pdx.remote import health
from pdx.store.records import local_work
from pdx.store.supervision import pauses
from pdx.store.supervision.pauses import Pause
from pdx.store.transaction import Tx
from pdx.supervisor.obstacles import Offer
from pdx.workspace.remote import travel


class Placer:
    """For one look at the store."""

    def __init__(self, tx: Tx, config: Config, active: Mapping[str, Pause]) -> None:
        self._tx, self._config, self._pauses = tx, config, active
        self._hosts = config.section(Hosts).named
        self._health = {name: health.read(config.paths, name) for name in self._hosts}

    def offers(
        self, role: Role, scope: Scope, capability: str, mode: Mode | None = None
    ) -> tuple[Offer, ...]:
        """Empty if the work is for this machine."""
        paths, repo = self._config.paths, scope.repo_path
        # Such a role is the box's own code, and needs the store.
        if role.resident or self._config.settings.brains[role.name].module:
            return ()
        # The curator takes no host's slot from real work.
        if role.curates or local_work.is_local_only(self._tx, scope):
            return ()
        found = tuple(
            Offer(name, host.slots, self._obstacle(name, role, repo))
            for name, host in self._hosts.items()
            if host.takes(role.name, mode or role.mode, Path(repo) if repo else None)
            and not (self._is_down(name) and health.is_given_up(paths, name))
        )
        return found if found and travel.can_travel(self._tx, paths, scope, capability) else ()

    def _is_down(self, name: str) -> bool:
        return self._health[name].is_failing

    def _obstacle(self, name: str, role: Role, repo: str) -> str | None:
        if self._is_down(name):
            verb = "does not answer" if self._health[name].state == "down" else "refuses the box"
            return f"the host {name} {verb}"
        if self._health[name].state == "unknown":
            return f"the host {name} has not been reached yet"
        if pause := self._pauses.get(pauses.host_key(name, role.name, repo)):
            return one_line(pause.reason, 200)
        return None
