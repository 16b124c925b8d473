"""Turns a command into the same command, confined."""

import hashlib
import json
import os
import socket
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pdx.sandbox import programs, seatbelt, variables
from pdx.sandbox.confinement import Confinement, Mount, Network
from pdx.sandbox.linux import accounts, bubblewrap, inside, seccomp
from pdx.sandbox.network import proxy
from pdx.system.files import private_dir, write_atomic

# bubblewrap passes no signal on, and would die of one and lose the program's status.
_DEAF = 'trap "" HUP INT QUIT TERM; exec 9<"$0" "$@"'
# These load code from a path, which may be one that the run writes. They take effect only inside.
_LOADING = ("LD_", "GCONV_PATH", "LOCPATH", "NLSPATH")
# On the sandbox's own loopback: above the ports that servers like, and under those that are dealt.
_PROXY_PORT = 19128


@dataclass(frozen=True)
class Confined:
    argv: list[str]
    env: dict[str, str]


def confine(confinement: Confinement, argv: Sequence[str], env: Mapping[str, str]) -> Confined:
    """Makes the writable folders that are missing. Start the result in a session of its own.

    A signal to its process group reaches the program. One that kills it reads as 128 + its number.
    """
    private_dir(confinement.files.parent)
    private_dir(confinement.files)
    for path in confinement.write:
        if not os.path.lexists(path):
            private_dir(path)
    if confinement.network == "model":
        return _with_proxy(confinement, argv, env)
    if sys.platform == "darwin":
        return _on_macos(confinement, argv, env)
    return _on_linux(confinement, argv, env)


def needed_programs(network: Network) -> list[str]:
    on_macos = sys.platform == "darwin"
    names = ["sandbox-exec" if on_macos else "bwrap"]
    if network == "model":
        names += ["tinyproxy"] if on_macos else ["tinyproxy", "socat"]
    return [programs.find(name) for name in names]


def _on_linux(confinement: Confinement, argv: Sequence[str], env: Mapping[str, str]) -> Confined:
    confinement = confinement.plus(mounts=accounts.mounts(confinement.files))
    walls = [programs.find("bwrap"), *bubblewrap.arguments(confinement), "--seccomp", "9", "--"]
    first = [sys.executable, "-IS", inside.__file__]
    passed = {
        inside.HELD + name if name.startswith(_LOADING) else name: value
        for name, value in variables.inside(confinement, env).items()
    }
    deaf = ["/bin/sh", "-c", _DEAF, str(_filter(confinement.files))]
    return Confined([*deaf, *walls, *first, *argv], passed)


def _on_macos(
    confinement: Confinement, argv: Sequence[str], env: Mapping[str, str], ports: Sequence[int] = ()
) -> Confined:
    walls = [programs.find("sandbox-exec"), *seatbelt.arguments(confinement, ports), "--"]
    enter = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', str(confinement.cwd)]
    return Confined([*walls, *enter, *argv], variables.inside(confinement, env))


def _with_proxy(confinement: Confinement, argv: Sequence[str], env: Mapping[str, str]) -> Confined:
    from pdx.sandbox.network import outside

    folder = confinement.files / "proxies" / os.urandom(8).hex()
    address, port = _free_address()
    local = proxy.local_ports(confinement.hosts)
    helpers: list[object] = [([programs.find("tinyproxy"), "-d", "-c", "proxy"], (address, port))]
    if sys.platform == "darwin":
        told = confinement.plus(env=proxy.variables(port))
        walled = _on_macos(told, argv, env, [port, *local])
    else:
        # It has no network but its own loopback, so each way out is a socket file.
        socat = [programs.find("socat"), "-t", str(proxy.IDLE_SECONDS)]
        ways = {each: f"127.0.0.1:{each}" for each in local} | {_PROXY_PORT: f"{address}:{port}"}
        for each, far in ways.items():
            name = f"sockets/{each}"
            helpers.append(([*socat, f"UNIX-LISTEN:{name},fork,backlog=256", f"TCP:{far}"], name))
        relays = {inside.RELAY: socat[0], inside.PORTS: " ".join(map(str, ways))}
        told = confinement.plus(
            read=[Path(socat[0])],
            mounts=[Mount(folder / "sockets", Path(inside.SOCKETS))],
            env=proxy.variables(_PROXY_PORT) | relays,
        )
        walled = _on_linux(told, argv, env)
    files = {"proxy": proxy.settings(address, port, env), "allowed": proxy.allowed(told.hosts)}
    plan = json.dumps({"folder": str(folder), "files": files, "helpers": helpers})
    parent = [sys.executable, "-IS", outside.__file__]
    return Confined([*parent, *walled.argv], walled.env | {outside.PLAN: plan})


def _free_address() -> tuple[str, int]:
    """Linux has all of 127/8, so nothing else is likely to take this one meanwhile."""
    digits = (0, 0, 1) if sys.platform == "darwin" else (1 + n % 254 for n in os.urandom(3))
    with socket.socket() as probe:
        probe.bind((".".join(map(str, (127, *digits))), 0))
        address, port = probe.getsockname()
    return address, port


def _filter(folder: Path) -> Path:
    name, content = _named_filter()
    if not (file := folder / name).exists() or file.read_bytes() != content:
        write_atomic(file, content)
    return file


@cache
def _named_filter() -> tuple[str, bytes]:
    content = seccomp.program()
    return f"{hashlib.sha256(content).hexdigest()[:12]}.bpf", content
