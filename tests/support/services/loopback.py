"""Keeps a process that talks to outside services on this machine.

A test's own process uses `confined`. A box's processes get the same through `environment`, which
puts `loopback_site/sitecustomize.py` on their path.
"""

import sys
from contextlib import contextmanager
from pathlib import Path

_LOCAL = ("127.0.0.1", "::1", "localhost", None)
_watchers = []


def outside_host(event, args):
    """The host that an audit event is about to look up or reach, unless it is this machine."""
    host = None
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = args[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    return None if host in _LOCAL else host


def _refuse(event, args):
    if _watchers and (host := outside_host(event, args)):
        _watchers[-1](host)
        raise OSError(f"A test may not reach {host}.")


sys.addaudithook(_refuse)


def confine(on_attempt):
    _watchers.append(on_attempt)


@contextmanager
def confined():
    attempts = []
    confine(attempts.append)
    try:
        yield
    finally:
        _watchers.pop()
    assert attempts == []


def aim_discord(url, assign=setattr):
    """The product has no setting for this, since one could send the token elsewhere."""
    import discord.gateway
    import discord.http
    import yarl

    assign(discord.http.Route, "BASE", f"{url}/api/v10")
    assign(discord.gateway.DiscordWebSocket, "DEFAULT_GATEWAY", yarl.URL(f"{url}/gateway"))


def environment(notes, discord_url=""):
    """In the folder `notes`, `attempts` lists refused hosts, and `daemon-modules` its imports."""
    return {
        "PYTHONPATH": str(Path(__file__).with_name("loopback_site")),
        "LOOPBACK_NOTES": str(notes),
        "LOOPBACK_DISCORD": discord_url,
    }
