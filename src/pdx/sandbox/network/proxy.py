"""Decides how tinyproxy lets a sandbox reach some hosts, and no others."""

import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import unquote, urlsplit

from pdx.config.sections.sandbox import LOOPBACK, LOWEST_LOCAL_PORT
from pdx.sandbox.variables import PROXIES

_PLAIN = re.compile(r"[\w.-]+", re.ASCII)
_HOST = re.compile(r"(?P<any>\*\.)?(?P<name>[\w.-]+)(:(?P<port>\d+))?", re.ASCII)
# With no port in it. tinyproxy makes an address of a Host header too, and a header with a slash
# would pass for an allowed host and a path.
_PATH = "(/([^:]|:+[^0-9:])*)?"
# A model may think for a long time before it says anything.
IDLE_SECONDS = 3600


def local_ports(hosts: Iterable[str]) -> list[int]:
    """Those of this machine's loopback. Programs ask no proxy for them, so each is relayed."""
    named = (host.partition(":") for host in hosts)
    ports = {int(port) for name, _, port in named if name in LOOPBACK and port.isdigit()}
    return sorted(port for port in ports if port >= LOWEST_LOCAL_PORT)


def allowed(hosts: Iterable[str]) -> str:
    """A line for each host, which fits what CONNECT names, or a plain request's address."""
    lines = []
    for host in filter(None, map(_HOST.fullmatch, dict.fromkeys(hosts))):
        name = ("[a-z0-9_.-]+[.]" if host["any"] else "") + host["name"].replace(".", "[.]")
        port = {None: "(:80|:443)?", "80": "(:80)?"}.get(host["port"], f":{host['port']}")
        lines.append(f"^({name}{port}|http://{name}{port}{_PATH})$\n")
    # An empty list would have tinyproxy filter nothing.
    return "".join(lines) or "^$\n"


def settings(address: str, port: int, env: Mapping[str, str]) -> str:
    """tinyproxy's file. It finds the lines of `allowed` beside it."""
    lines = [
        f"Listen {address}",
        f"Port {port}",
        f"Timeout {IDLE_SECONDS}",
        "MaxClients 256",
        "LogLevel Critical",
        "DisableViaHeader Yes",
        'Filter "allowed"',
        "FilterURLs Yes",
        "FilterExtended Yes",
        "FilterDefaultDeny Yes",
        *_upstream(env),
    ]
    return "\n".join(lines) + "\n"


def variables(port: int) -> dict[str, str]:
    direct = ",".join((*LOOPBACK, "::1"))
    named = {n: direct if n.lower() == "no_proxy" else f"http://127.0.0.1:{port}" for n in PROXIES}
    return named | {"NODE_USE_ENV_PROXY": "1"}


def _upstream(env: Mapping[str, str]) -> Iterator[str]:
    """The person's own proxy, if that is the way out."""
    given = (env.get(name) for name in ("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"))
    if not (address := next(filter(None, given), None)):
        return
    try:
        parts = urlsplit(address if "://" in address else f"http://{address}")
        where = f"{parts.hostname}:{parts.port or 80}"
    except ValueError:
        return
    login = f"{unquote(parts.username)}:{unquote(parts.password or '')}@" if parts.username else ""
    if not re.search(r"\s", login + where):
        yield f"Upstream {'socks5' if parts.scheme.startswith('socks') else 'http'} {login}{where}"
    for name in (env.get("no_proxy") or env.get("NO_PROXY") or "").split(","):
        if _PLAIN.fullmatch(name := name.strip().lstrip("*.")):
            yield from (f'Upstream none "{name}"', f'Upstream none ".{name}"')
