"""The box's own secrets, which no agent, child process, log or store may get."""

import os
from collections.abc import Iterable

DISCORD_TOKEN = "PDX_DISCORD_TOKEN"
NOTIFY_URLS = "PDX_NOTIFY_URLS"
VARIABLES = (DISCORD_TOKEN, NOTIFY_URLS)


def take_from_environment() -> dict[str, str]:
    """Remove them from this process's environment, so that nothing it starts inherits them."""
    taken = {name: os.environ[name] for name in VARIABLES if os.environ.get(name)}
    for name in taken:
        _overwrite(name)
        del os.environ[name]
    return taken


def _overwrite(name: str) -> None:
    """`ps e` and /proc show the bytes that the process started with, which unsetenv leaves."""
    import ctypes

    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_void_p
    if address := getenv(name.encode()):
        ctypes.memset(address, ord("x"), len(ctypes.string_at(address)))


def redacted(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, "[secret]")
    return text


def redacted_bytes(content: bytes, secrets: Iterable[str]) -> bytes:
    for secret in secrets:
        content = content.replace(secret.encode(errors="replace"), b"[secret]")
    return content
