"""The box's own secrets, which no agent, child process, log or store may get."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from pdx.domain.errors import Invalid
from pdx.system.masking import known
from pdx.system.masking.digests import MASK

DISCORD_TOKEN = "PDX_DISCORD_TOKEN"
NOTIFY_URLS = "PDX_NOTIFY_URLS"
VARIABLES = (DISCORD_TOKEN, NOTIFY_URLS)
_PIPE = "PDX_SECRET_PIPE"
# A daemon that started with one of these was given a secret.
CARRIERS = (*VARIABLES, _PIPE)
# What a pipe holds, on any system, before anyone reads it.
_PIPE_BYTES = 8192


@contextmanager
def through_pipe(pipe: Path, env: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """The environment without its secrets. They wait in `pipe`, which their taker removes."""
    hidden = {name: env[name] for name in VARIABLES if env.get(name)}
    rest = {name: value for name, value in env.items() if name not in hidden}
    pipe.unlink(missing_ok=True)
    if not hidden:
        yield rest
        return
    if len(content := json.dumps(hidden).encode()) > _PIPE_BYTES:
        raise Invalid(
            f"There are over {_PIPE_BYTES:,} bytes in {' and '.join(hidden)}. Use a file instead: "
            "discord.token_file or notify.urls_file in supervisor.toml."
        )
    os.mkfifo(pipe, 0o600)
    try:
        with open(pipe, "r+b", buffering=0) as end:
            end.write(content)
            yield rest | {_PIPE: str(pipe)}
    finally:
        pipe.unlink(missing_ok=True)


def take_from_environment() -> dict[str, str]:
    """Remove them from this process's environment, so that nothing it starts inherits them."""
    taken = {name: os.environ[name] for name in VARIABLES if os.environ.get(name)}
    for name in taken:
        _overwrite(name)
        del os.environ[name]
    return taken | _take_from_pipe()


def _take_from_pipe() -> dict[str, str]:
    """If the giver has gone, there are none, and whatever needs one says so."""
    taken: dict[str, str] = {}
    if pipe := os.environ.pop(_PIPE, None):
        with suppress(OSError, ValueError):
            with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as end:
                taken = json.loads(end.read(_PIPE_BYTES) or b"")
            os.unlink(pipe)
    return taken


def _overwrite(name: str) -> None:
    """`ps e` and /proc show the bytes that the process started with, which unsetenv leaves."""
    import ctypes

    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_void_p
    if address := getenv(name.encode()):
        ctypes.memset(address, ord("x"), len(ctypes.string_at(address)))


def redacted(text: str, secrets: Iterable[str]) -> str:
    """Without these, and without any secret that the box passes on."""
    for secret in secrets:
        text = text.replace(secret, MASK)
    return known.masked(text)


def redacted_bytes(content: bytes, secrets: Iterable[str]) -> bytes:
    for secret in secrets:
        content = content.replace(secret.encode(errors="replace"), MASK.encode())
    return known.mask().data(content)
