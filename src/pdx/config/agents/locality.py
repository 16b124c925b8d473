"""Refuses `local = true` where the table itself shows that the model is in a cloud."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

from pdx.config.agents.agent import NamedHarness
from pdx.config.files.toml_file import TomlFile
from pdx.config.harnesses import cloud_hosts, declared

_EXAMPLE = 'server = "http://127.0.0.1:8080"'


def check(file: TomlFile, name: str, table: NamedHarness) -> None:
    at, known = ("harnesses", name), declared()[table.kind].local
    if not table.local:
        if table.server:
            raise file.error((*at, "server"), "is for a local model. Add `local = true`.")
        return
    instead = "Name a server of your own, or take out `local = true`."
    if table.server and not _is_plain(table.server):
        problem = f"must be only a host, a port and a path, as in {_EXAMPLE}."
        raise file.error((*at, "server"), problem)
    addresses = {("server",): table.server, **{("env", key): it for key, it in table.env.items()}}
    for key, address in addresses.items():
        if re.search(cloud_hosts(), host := _host(address or "")):
            raise file.error((*at, *key), f"is at {host}, which is a cloud provider. {instead}")
    for switch in known.cloud_switches:
        if table.env.get(switch, "").lower() not in ("", "0", "false"):
            raise file.error((*at, "env", switch), f"chooses a cloud provider. {instead}")
    if table.server and known.takes_server:
        return
    add = f"Add its address, as in {_EXAMPLE}, or " if known.takes_server else "Say where, and "
    unsaid = f"is true, but {table.kind} would still call a cloud. {add}"
    if known.address_variable and not table.env.get(known.address_variable):
        raise file.error((*at, "local"), f"{unsaid}set {known.address_variable} in `env`.")
    if known.cloud_providers:
        provider, slash, _ = (table.model or "").partition("/")
        if provider.lower() in known.cloud_providers:
            raise file.error((*at, "model"), f"is served by {provider}, a cloud. {instead}")
        if not slash:
            raise file.error((*at, "local"), f'{unsaid}set model = "PROVIDER/MODEL".')


def origin(server: str | None) -> str | None:
    """People copy the address with the version of its API, which each harness adds itself."""
    return server and server.rstrip("/").removesuffix("/v1")


def _is_plain(address: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(address)
        extras = parts.username or parts.query or parts.fragment
        return bool(parts.hostname) and parts.port != 0 and address.isascii() and not extras
    return False


def _host(address: str) -> str:
    with suppress(ValueError):
        return (urlsplit(address).hostname or "").rstrip(".")
    return ""
