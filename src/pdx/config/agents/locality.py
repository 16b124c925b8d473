"""Refuses `local = true` where the table itself shows that the model is in a cloud."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

from pdx.config.agents.agent import NamedHarness
from pdx.config.files.toml_file import TomlFile
from pdx.config.harnesses import cloud_hosts, declared

_EXAMPLE = 'server = "http://127.0.0.1:8080"'
_INSTEAD = "Name a server of your own, or take out `local = true`."


def check(file: TomlFile, name: str, table: NamedHarness) -> None:
    at, known = ("harnesses", name), declared()[table.kind].local
    if not table.local:
        if table.server:
            raise file.error((*at, "server"), "is for a local model. Add `local = true`.")
        return
    if table.server and not _is_plain(table.server):
        problem = f"must be only a host, a port and a path, as in {_EXAMPLE}."
        raise file.error((*at, "server"), problem)
    in_env = ((("env", key), it) for key, it in table.env.items())
    for key, address in [(("server",), table.server), *in_env]:
        if re.search(cloud_hosts(), host := _host(address or "")):
            raise file.error((*at, *key), f"is at {host}, which is a cloud provider. {_INSTEAD}")
    for switch in known.cloud_switches:
        if table.env.get(switch, "").lower() not in ("", "0", "false"):
            raise file.error((*at, "env", switch), f"chooses a cloud provider. {_INSTEAD}")
    if declared()[table.kind].program and not known.takes_server:
        problem = f"is true, but the box cannot keep {table.kind} off the cloud. Use another kind."
        raise file.error((*at, "local"), problem)
    if known.takes_server and not table.server:
        _check_own_address(file, name, table)


def _check_own_address(file: TomlFile, name: str, table: NamedHarness) -> None:
    at, known = ("harnesses", name), declared()[table.kind].local
    other_way = ""
    if known.address_variable:
        if table.env.get(known.address_variable):
            return
        other_way = f", or set {known.address_variable} in `env`"
    elif known.cloud_providers:
        provider, slash, _ = (table.model or "").partition("/")
        if provider.lower() in known.cloud_providers:
            raise file.error((*at, "model"), f"is served by {provider}, a cloud. {_INSTEAD}")
        if slash:
            return
        other_way = ', or set model = "PROVIDER/MODEL"'
    problem = f"is true, but {table.kind} would still call a cloud."
    raise file.error((*at, "local"), f"{problem} Add its address, as in {_EXAMPLE}{other_way}.")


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
