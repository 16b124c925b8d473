"""The hosts under `[hosts]`: what each takes, what it runs, and how the daemon last found it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypedDict

from pdx.config.load import Config
from pdx.config.sections.hosts import Hosts, HostSettings
from pdx.config.sections.landing import real
from pdx.domain.launches import Launch
from pdx.domain.roles import HOPE, Role
from pdx.domain.text import one_line
from pdx.domain.times import span
from pdx.remote import health
from pdx.remote.health import Health
from pdx.store.supervision import launches
from pdx.store.transaction import Tx

NO_HOSTS = (
    "There are no hosts, so all runs are on this machine. Add [hosts.NAME] to supervisor.toml."
)
HEADINGS = ("host", "kind", "runs", "health", "takes")


class ListedHost(TypedDict):
    name: str
    kind: str
    # False for one that has left supervisor.toml, and still has runs.
    configured: bool
    # Hope stands for her landing checks.
    roles: list[str]
    # None for any.
    repos: list[str] | None
    runs: int
    run_ids: list[str]
    slots: int
    # up, down, refused or unknown.
    health: str
    why: str | None
    # In epoch seconds.
    since: float | None
    # Of its pdx.
    version: str | None
    # Its runs of which nothing can be told.
    unknown_run_ids: list[str]
    # By `pdx host give-up`.
    given_up: bool


def roles_of(config: Config, host: HostSettings) -> list[Role]:
    """Those that it takes in some repo, or in none."""
    places: list[Path | None] = [None] if host.repos is None else [*map(real, host.repos)]
    brains = config.settings.brains
    return [
        role
        for name, role in config.rules.roles.items()
        if name in brains and not role.resident and (name == HOPE or not brains[name].module)
        if any(host.takes(name, role.mode, place) for place in places)
    ]


def listing(tx: Tx, config: Config, is_open: bool) -> list[ListedHost]:
    named = config.section(Hosts).named
    runs: dict[str, list[Launch]] = {name: [] for name in named}
    for launch in launches.current(tx):
        if launch.remote:
            runs.setdefault(launch.remote, []).append(launch)
    return [_host(config, name, named.get(name), held, is_open) for name, held in runs.items()]


def _host(
    config: Config, name: str, host: HostSettings | None, held: list[Launch], is_open: bool
) -> ListedHost:
    # With no daemon, the file tells of the past.
    seen = health.read(config.paths, name) if is_open else Health()
    return {
        "name": name,
        "kind": host.kind if host else (held[0].host or "").partition(":")[0],
        "configured": host is not None,
        "roles": [role.name for role in roles_of(config, host)] if host else [],
        "repos": list(host.repos) if host and host.repos is not None else None,
        "runs": len(held),
        "run_ids": [each.run.id for each in held],
        "slots": host.slots if host else 0,
        "health": seen.state,
        "why": seen.why or seen.starting or None,
        "since": seen.since,
        "version": seen.version,
        "unknown_run_ids": [each.run.id for each in held if each.run.id in seen.silent],
        "given_up": health.is_given_up(config.paths, name),
    }


def row(host: ListedHost, now: float) -> list[str]:
    state, since = host["health"], host["since"]
    if since and state in ("down", "refused"):
        state += f" for {span(now - since)}"
    takes = ", ".join("checks" if role == HOPE else role for role in host["roles"]) or "nothing"
    if host["roles"] and host["repos"]:
        takes += f", in {', '.join(host['repos'])}"
    return [host["name"], host["kind"], f"{host['runs']}/{host['slots']}", state, takes]


def notes(hosts: Sequence[ListedHost], is_open: bool) -> Iterator[str]:
    if not is_open:
        yield "The box is closed, so nothing watches the hosts. To try them now: pdx host check"
    for host in hosts:
        said = [one_line(host["why"], 600)] if host["why"] else []
        if unknown := host["unknown_run_ids"]:
            said.append(f"Nothing is known of {', '.join(unknown)}.")
        if host["given_up"]:
            said.append("Its work is done elsewhere until it answers.")
        if not host["configured"]:
            said.append("It has left supervisor.toml, and gets no new work.")
        elif host["health"] in ("down", "refused"):
            said.append(f"To try it now: pdx host check {host['name']}")
        if said:
            yield f"{host['name']}: " + "\n  ".join(said)
