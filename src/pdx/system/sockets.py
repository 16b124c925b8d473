"""Unix sockets at any path length, private to their owner."""

import json
import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

# sun_path holds 104 bytes on macOS and 108 on Linux.
_LONGEST = 100
# The most open files that macOS grants.
_MANY = 10240


@contextmanager
def address(path: Path) -> Iterator[str]:
    """A name for `path` that is short enough to bind or connect to, while the block lasts."""
    if len(os.fsencode(path)) <= _LONGEST:
        yield str(path)
    elif os.path.isdir("/proc/self/fd"):
        directory = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY)
        try:
            yield f"/proc/self/fd/{directory}/{path.name}"
        finally:
            os.close(directory)
    else:
        import tempfile

        with tempfile.TemporaryDirectory(prefix="pdx", dir="/tmp") as short:
            os.symlink(path.parent, f"{short}/d")
            yield f"{short}/d/{path.name}"


def bind(path: Path, kind: int = socket.SOCK_STREAM) -> socket.socket:
    """Take over `path`. The caller holds the lock that makes it theirs."""
    path.unlink(missing_ok=True)
    server = socket.socket(socket.AF_UNIX, kind)
    try:
        with address(path) as name:
            server.bind(name)
        path.chmod(0o600)
        if kind == socket.SOCK_STREAM:
            server.listen(256)
    except BaseException:
        server.close()
        raise
    return server


def connect(path: Path, timeout: float) -> socket.socket:
    client = socket.socket(socket.AF_UNIX)
    try:
        client.settimeout(timeout)
        with address(path) as name:
            client.connect(name)
    except BaseException:
        client.close()
        raise
    return client


def exchange(path: Path, request: Mapping[str, object], timeout: float) -> dict[str, Any] | None:
    """Send one JSON object and read one back. None if nobody answers in time."""
    try:
        with connect(path, timeout) as peer:
            peer.sendall(json.dumps(request).encode())
            return dict(json.loads(peer.makefile("rb").readline()))
    except (OSError, ValueError):
        return None


def allow_many() -> None:
    """For a process that keeps one for each run. It may have started with room for only 256."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MANY if hard == resource.RLIM_INFINITY else min(hard, _MANY)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def ring(path: Path) -> None:
    """Send one datagram. Nobody listening, or a full queue, is fine: a ring only wakes."""
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as bell:
        bell.setblocking(False)
        with address(path) as name:
            bell.sendto(b".", name)
