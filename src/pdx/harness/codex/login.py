"""When a ChatGPT login must be renewed, and having the person's own Codex do that."""

import asyncio
import base64
import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pdx.config.sizes import Sizes
from pdx.harness.codex import settings
from pdx.harness.codex.running import server
from pdx.system.locks import locked

FILE = "auth.json"
# Codex itself renews in the last five minutes, so the box is always ahead of it.
_RENEWS_SECONDS = 600


def due(login: Mapping[str, Any]) -> float | None:
    """None if it never ends, or cannot be renewed. Its end is inside its access token."""
    with suppress(LookupError, TypeError, ValueError, AttributeError):
        if (tokens := login["tokens"])["refresh_token"]:
            claims = base64.urlsafe_b64decode(f"{tokens['access_token'].split('.')[1]}==")
            return float(json.loads(claims)["exp"]) - _RENEWS_SECONDS
    return None


def renew(program: str) -> None:
    folder = settings.folder(os.environ)

    def is_due() -> bool:
        at = due(json.loads((folder / FILE).read_bytes()))
        return at is not None and at <= time.time()

    async def ask() -> None:
        async with server.started(program, [], Sizes().harness_message_bytes) as codex:
            # A token that is very near its end is renewed unasked.
            with suppress(server.Failed):
                await codex.ask("account/read")
            if is_due():
                await codex.ask("account/read", refreshToken=True)

    # A refresh token works once, so runs take turns. Locking the folder leaves no file in it.
    with locked(folder):
        if is_due():
            asyncio.run(ask())
