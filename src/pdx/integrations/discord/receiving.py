"""From a Discord message to Pandora's inbox."""

import re
import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import aiohttp
import anyio
import discord
from anyio.to_thread import run_sync

from pdx.config.sections.discord import Discord
from pdx.domain.text import one_line
from pdx.domain.times import span
from pdx.integrations import async_store
from pdx.integrations.discord.replies import plain_name
from pdx.store.messaging import discord as ledger
from pdx.supervisor.box import Box
from pdx.system.files import private_dir, write_atomic
from pdx.system.secrets import redacted, redacted_bytes

_CATCH_UP = timedelta(days=7)
_DOWNLOAD_SECONDS = 120
_LATE_SECONDS = 300
_OUT_OF_SIGHT = (discord.Forbidden, discord.NotFound)
_HIDDEN = (
    "Discord hides that message's text from me, so Pandora has not read it. Send it again and "
    "mention me, not my role, or reply with the ping on. To have both work, turn on Message "
    "Content Intent on my Bot page in the developer portal."
)


class Receiver:
    def __init__(
        self, client: discord.Client, box: Box, settings: Discord, secrets: Sequence[str]
    ) -> None:
        self._client = client
        self._box = box
        self._settings = settings
        self._secrets = secrets

    def admits(self, message: discord.Message, direct: bool) -> bool:
        author = message.author
        if author.bot or message.is_system() or author.id not in self._settings.users:
            return False
        return direct or self._pings_us(message) or self._means_us(message)

    async def watch(self, channels: Mapping[int, bool]) -> None:
        """Note where each new channel ends now, so that its past is never taken for orders."""
        known = await async_store.read(self._box.store, ledger.channels)
        for channel_id in channels.keys() - known.keys():
            with suppress(*_OUT_OF_SIGHT):
                history = self._client.get_partial_messageable(channel_id).history(limit=1)
                newest = max([message.id async for message in history], default=0)
                await self._mark_seen(channel_id, channels[channel_id], newest)

    async def catch_up(self) -> None:
        """Take what was said while the box was not connected."""
        earliest = discord.utils.time_snowflake(discord.utils.utcnow() - _CATCH_UP)
        known = await async_store.read(self._box.store, ledger.channels)
        for channel_id, (direct, seen) in known.items():
            since = discord.Object(max(seen, earliest))
            with suppress(*_OUT_OF_SIGHT):
                channel = await self._channel(channel_id, direct)
                async for message in channel.history(limit=None, after=since):
                    if self.admits(message, direct):
                        await self.take(message, direct)
                    seen = message.id
            await self._mark_seen(channel_id, direct, seen)

    async def take(self, message: discord.Message, direct: bool) -> None:
        store = self._box.store
        if await async_store.read(store, ledger.has_heard, message.id):
            return
        if not direct and not self._pings_us(message) and _is_blank(message):
            # The gateway hides such a message's text. REST gives it, if the portal allows that.
            with suppress(*_OUT_OF_SIGHT):
                message = await message.channel.fetch_message(message.id)
            if _is_blank(message):
                hint = ledger.Post(_HIDDEN)
                await async_store.write(
                    store, ledger.turn_away, message.id, message.channel.id, hint
                )
                return
        said = message.content
        roles = (role.mention for role in self._own_roles(message))
        for mention in (f"<@{self._own_id}>", f"<@!{self._own_id}>", *roles):
            said = said.replace(mention, "")
        ids_only = any(self._box.config.rules.local_only.values())
        lines = [*_quoted(message, self._own_id, ids_only), said.strip()]
        for number, attachment in enumerate(message.attachments, 1):
            lines.append(await self._fetch(attachment, f"{message.id}/{number}"))
        body = redacted("\n".join(filter(None, lines)), self._secrets) or "(No text.)"

        def wording(message_id: str) -> str:
            return f"{_heading(message, direct, message_id)}\n\n{body}"

        await async_store.write(store, ledger.hear, message.id, message.channel.id, direct, wording)

    @property
    def _own_id(self) -> int:
        return self._client.user.id if self._client.user else 0

    def _pings_us(self, message: discord.Message) -> bool:
        return any(each.id == self._own_id for each in message.mentions)

    def _means_us(self, message: discord.Message) -> bool:
        """A reply with its ping off, or the bot's own role, which has the bot's name."""
        return bool(_replied_to(message, self._own_id) or self._own_roles(message))

    def _own_roles(self, message: discord.Message) -> list[discord.Role]:
        tagged = ((role, role.tags) for role in message.role_mentions)
        return [role for role, tags in tagged if tags and tags.bot_id == self._own_id]

    async def _channel(self, channel_id: int, direct: bool) -> discord.abc.Messageable:
        """A mention of a role is understood only in a channel whose server is known."""
        if not direct:
            if any(guild.unavailable for guild in self._client.guilds):
                await self._client.wait_until_ready()
            found = await self._client.fetch_channel(channel_id)
            if isinstance(found, discord.abc.Messageable):
                return found
        return self._client.get_partial_messageable(channel_id)

    async def _mark_seen(self, channel_id: int, direct: bool, discord_id: int) -> None:
        await async_store.write(self._box.store, ledger.mark_seen, channel_id, direct, discord_id)

    async def _fetch(self, attachment: discord.Attachment, place: str) -> str:
        """Save the file. Returns the line that tells Pandora where it is, or why it is not."""
        name, limit = plain_name(attachment.filename), self._settings.attachment_bytes
        if attachment.size > limit:
            return f"[{name} was not fetched: it is over discord.attachment_bytes, {limit:,}.]"
        folder = self._box.paths.data / "discord"
        path = folder / f"{place}-{name}"
        try:
            with anyio.fail_after(_DOWNLOAD_SECONDS):
                content = await attachment.read()
            await run_sync(_save, path, redacted_bytes(content, self._secrets))
        except (discord.HTTPException, aiohttp.ClientError, OSError) as error:
            return f"[{name} could not be fetched ({type(error).__name__}). Ask for it again.]"
        await run_sync(_prune, folder, self._box.settings.keep_run_log_days, path.parent)
        return f"[Attached: {path}]"


def _heading(message: discord.Message, direct: bool, message_id: str) -> str:
    """It says how to answer, so that Pandora's prompt need not."""
    age = time.time() - message.created_at.timestamp()
    place = "a DM" if direct else "a channel that others may read"
    sent = f", sent {span(age)} ago" if age > _LATE_SECONDS else ""
    return (
        f"[From {one_line(message.author.name, 40)} on Discord, in {place}{sent}. They cannot see "
        f"your terminal. Answer briefly with `pithos reply {message_id} --stdin`, now and again "
        "when there is more to tell. Add `--attach FILE` to send a file. They have no status line, "
        "so for work that you queue, add a reminder to tell them the result: `pithos task enqueue "
        "--scope global --capability escalate --chain none --gate-on TASK --title TITLE --stdin`.]"
    )


def _quoted(message: discord.Message, own_id: int, ids_only: bool = False) -> list[str]:
    """Only the bot's own words are passed on, since anyone else's may be a stranger's."""
    earlier = _replied_to(message, own_id)
    if earlier and ids_only:
        # A notice may quote a local-only repo. She can look up what she may read.
        named = ", ".join(dict.fromkeys(re.findall(r"\b(?:task|run)_[a-z-]+", earlier.content)))
        return [f"[In reply to a message about: {one_line(named, 400)}]"] if named else []
    return [f"[In reply to: {one_line(earlier.content, 400)}]"] if earlier else []


def _replied_to(message: discord.Message, author_id: int) -> discord.Message | None:
    earlier = message.reference and message.reference.resolved
    if isinstance(earlier, discord.Message) and earlier.author.id == author_id:
        return earlier
    return None


def _is_blank(message: discord.Message) -> bool:
    return not message.content and not message.attachments


def _save(path: Path, content: bytes) -> None:
    private_dir(path.parent)
    write_atomic(path, content)


def _prune(folder: Path, days: float, newest: Path) -> None:
    for each in folder.iterdir():
        with suppress(OSError):
            if each != newest and each.stat().st_mtime < time.time() - days * 86400:
                shutil.rmtree(each)
