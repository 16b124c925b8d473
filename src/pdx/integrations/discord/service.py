"""Keeps a connection to Discord, and says so once when it cannot."""

from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module

import anyio
import structlog
from anyio.to_thread import run_sync

from pdx.config.secrets import discord_token, known
from pdx.domain.errors import ConfigError
from pdx.domain.text import one_line
from pdx.integrations import async_store, outages
from pdx.supervisor.box import Box
from pdx.system.secrets import redacted

log = structlog.get_logger(span="discord")
# Nothing announces an edit to the token file, so it is looked at while it is the fault.
RECHECK_SECONDS = 2.0
# Discord resets the token of a bot that begins over 1,000 sessions in a day.
_LONGEST_WAIT_SECONDS = 120
# A session that lasted this long had worked.
_STEADY_SECONDS = 600
_INSTALL = (
    "[discord] in supervisor.toml lists users, but discord.py is not installed. In the checkout "
    "of Pandora's Box, run `make local`, which installs the extra. Then close and open the box."
)
_REJECTED = (
    "Discord rejected the bot's token. Reset it on the Bot page of Discord's developer portal. "
    "Put the new one in the file that discord.token_file names, where it applies by itself, or "
    "set PDX_DISCORD_TOKEN and reopen the box."
)


async def serve(box: Box, secrets: Mapping[str, str]) -> None:
    try:
        await run_sync(import_module, "discord")
    except ImportError:
        await _down(box, "library", "Discord needs its extra installed", _INSTALL)
        return
    await run_sync(import_module, "pdx.integrations.discord.bot")
    from pdx.integrations.discord.bot import Bot, is_rejection

    failures, failing_since = 0, 0.0
    while True:
        token = await _token(box, secrets)
        bot = Bot(box, await run_sync(known, box.config, secrets))
        began = anyio.current_time()
        try:
            await bot.serve(token)
        except Exception as raised:
            error = _first(raised)
            cause = one_line(redacted(f"{type(error).__name__}: {error}", [token]), 300)
            log.warning("disconnected", error=cause)
            if is_rejection(error):
                await _down(box, "rejected", "Discord rejected the token", _REJECTED)
                await _until_changed(box, secrets, token)
                continue
            now = anyio.current_time()
            failures = 1 if now - began > _STEADY_SECONDS else failures + 1
            failing_since = now if failures == 1 else failing_since
            if now - failing_since >= outages.PATIENCE_SECONDS:
                body = f"{cause}\n\nThe box keeps trying. Check the network. See: pdx daemon logs"
                await _down(box, "unreachable", "Discord cannot be reached", body)
        await anyio.sleep(min(2.0 ** min(failures - 1, 7), _LONGEST_WAIT_SECONDS))


async def _token(box: Box, secrets: Mapping[str, str]) -> str:
    reported = None
    while True:
        try:
            return await run_sync(discord_token, box.config, secrets)
        except ConfigError as error:
            if reported != error.message:
                await _down(box, "token", "Discord has no token", reported := error.message)
        await anyio.sleep(RECHECK_SECONDS)


async def _until_changed(box: Box, secrets: Mapping[str, str], token: str) -> None:
    """Discord bans an address that keeps sending a bad token."""
    with suppress(ConfigError):
        while await run_sync(discord_token, box.config, secrets) == token:
            await anyio.sleep(RECHECK_SECONDS)


async def _down(box: Box, name: str, title: str, body: str) -> None:
    await async_store.write(box.store, outages.report, "discord:down:", {name: (title, body)})


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
