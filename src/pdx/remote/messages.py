"""A message on a channel: one JSON object, and perhaps a file after it."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pdx.config.sizes import over
from pdx.domain.errors import Invalid
from pdx.remote.stream import CHUNK, Peer, exactly

Message = dict[str, Any]
_FILE = "file_bytes"


def send(peer: Peer, message: Mapping[str, Any], file: Path | bytes | None = None) -> None:
    if not isinstance(file, Path):
        peer.sendall(_head(message, None if file is None else len(file)) + (file or b""))
        return
    with file.open("rb") as source:
        peer.sendall(_head(message, left := os.fstat(source.fileno()).st_size))
        while left and (data := source.read(min(left, CHUNK))):
            peer.sendall(data)
            left -= len(data)


def _head(message: Mapping[str, Any], file_bytes: int | None) -> bytes:
    body = json.dumps({**message, _FILE: file_bytes}, default=os.fspath).encode()
    return len(body).to_bytes(4) + body


def receive(peer: Peer, limit: int) -> Message:
    """Raises EOFError if the peer has gone. Call `save` or `attached` next, if it has a file."""
    if (size := int.from_bytes(exactly(peer, 4))) > limit:
        fix = "Make the call, or the prompt, smaller"
        raise Invalid(over("A message between the box and a host", limit, "stream_bytes", fix))
    try:
        message = json.loads(exactly(peer, size))
        if isinstance(message[_FILE], int | None):
            return dict(message)
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    raise Invalid("A host sent what is no message of the box's. Check it with: pdx host check")


def has_file(message: Message) -> bool:
    return message[_FILE] is not None


def attached(peer: Peer, message: Message, limit: int) -> bytes:
    if (size := message[_FILE] or 0) > limit:
        raise Invalid(over("What a host sent", limit, "stream_bytes", "Check the host"))
    return exactly(peer, size)


def save(peer: Peer, message: Message, into: Path, limit: int | None) -> None:
    if limit is not None and message[_FILE] > limit:
        fix = "Take the large files out of the work"
        raise Invalid(over("What the host sends back", limit, "bundle_bytes", fix))
    left = message[_FILE]
    with into.open("wb") as file:
        while left > 0:
            left -= file.write(exactly(peer, min(left, CHUNK)))
