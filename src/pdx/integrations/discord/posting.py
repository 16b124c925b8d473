"""Makes Discord show what the store says: answers, reactions and what waits on a person."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import aiohttp
import anyio
import discord
import structlog

from pdx.domain.text import one_line
from pdx.integrations import async_store, daily_report, outages
from pdx.integrations.discord import notices, reports
from pdx.store.graph import alerts
from pdx.store.messaging import discord as ledger
from pdx.store.messaging.discord import Heard, Notice, Outgoing
from pdx.store.transaction import Tx
from pdx.supervisor.box import Box
from pdx.system.secrets import redacted, redacted_bytes

log = structlog.get_logger(span="discord")
# Received, read and settled.
REACTIONS = ("📥", "👀", "✅")
# Commits come in bursts, and one look serves them all.
_REST_SECONDS = 0.1
RETRY_FORBIDDEN_SECONDS = 60.0
_STYLES = {"approve": discord.ButtonStyle.success, "deny": discord.ButtonStyle.danger}


def is_final(error: discord.HTTPException) -> bool:
    """Whether the same request would be refused again, for a reason other than the token."""
    return error.status < 500 and error.status not in (401, 408, 429)


@contextmanager
def _if_allowed(step: str) -> Iterator[None]:
    """For what only decorates a message, which may have been deleted since."""
    try:
        yield
    except discord.HTTPException as error:
        if not is_final(error):
            raise
        log.warning("refused", step=step, error=str(error))


class Posting:
    def __init__(
        self, client: discord.Client, box: Box, homes: Sequence[int], secrets: Sequence[str]
    ) -> None:
        self._client = client
        self._box = box
        self._homes = homes
        self._secrets = secrets
        self._retry_at: float = 0
        self._ripe_at = math.inf

    async def run(self) -> None:
        # An earlier session may have left an alert to settle.
        pause, waited, alerted = 1.0, 0.0, True
        while True:
            try:
                while await self._step():
                    pause, waited = 1.0, 0.0
            except (discord.HTTPException, aiohttp.ClientError, OSError) as error:
                if getattr(error, "status", None) == 401:
                    raise
                cause = one_line(redacted(f"{type(error).__name__}: {error}", self._secrets), 300)
                log.warning("will post again", error=cause)
                if waited >= outages.PATIENCE_SECONDS:
                    body = f"{cause}\n\nThe posts are kept, and the box keeps trying."
                    await self._report({"all": ("Discord takes no posts", body)})
                    alerted = True
                await anyio.sleep(pause)
                pause, waited = min(pause * 2, 60), waited + pause
                continue
            if alerted:
                await self._report({})
                alerted = False
            with anyio.CancelScope(deadline=min(self._retry_at, self._ripe_at)):
                await self._box.changes.wait()
            await anyio.sleep(_REST_SECONDS)

    async def _report(self, faults: dict[str, tuple[str, str]]) -> None:
        await async_store.write(self._box.store, outages.report, "discord:posting:", faults)

    async def _step(self) -> bool:
        """Do what is due. Says whether there was anything."""
        store = self._box.store
        config = self._box.config
        if owed := await async_store.read(store, reports.owed, config, self._homes):
            await async_store.write(store, reports.give, owed, self._secrets)
        reactions, board, due = await async_store.read(store, self._survey)
        self._ripe_at = anyio.current_time() + min(board.more_in, daily_report.look_in(config))
        for message in reactions:
            await self._react(message)
        for notice, ending in board.over:
            await self._retire(notice, ending)
        if board.new:
            await async_store.write(store, notices.give, board)
        if board.over or board.new:
            return True
        for seq in due:
            await self._send(seq)
        if anyio.current_time() >= self._retry_at:
            await self._retry_forbidden()
        return bool(reactions or due)

    def _survey(self, tx: Tx) -> tuple[list[Heard], notices.Board, list[int]]:
        board = notices.compare(tx, self._box.config, self._homes, self._secrets)
        return ledger.owed_a_reaction(tx), board, ledger.in_state(tx, "pending", "sending")

    async def _react(self, message: Heard) -> None:
        with _if_allowed("reaction"):
            target = self._message(message.channel_id, message.discord_id)
            await target.add_reaction(REACTIONS[message.shown])
        await async_store.write(self._box.store, ledger.reacted, message)

    async def _retire(self, notice: Notice, ending: str) -> None:
        if notice.discord_id:
            with _if_allowed("edit"):
                posted = self._message(notice.channel_id, notice.discord_id)
                await posted.edit(content=f"{notice.text}\n{ending}", view=None)
        await async_store.write(self._box.store, ledger.drop_notice, notice)

    async def _retry_forbidden(self) -> None:
        """Nothing announces that the bot has been given a permission."""
        store = self._box.store
        for seq in await async_store.read(store, ledger.in_state, "forbidden"):
            await self._send(seq)
        if not await async_store.read(store, ledger.in_state, "forbidden"):
            self._retry_at = math.inf
            await async_store.write(store, outages.report, "discord:forbidden:", {})

    async def _send(self, seq: int) -> None:
        store = self._box.store
        if (row := await async_store.read(store, ledger.outgoing, seq)) is None:
            return
        try:
            sent = await self._already_there(row) if row.state == "sending" else None
            if sent is None:
                await async_store.write(store, ledger.set_state, seq, "sending")
                sent = await self._post(row)
        except discord.HTTPException as error:
            if not is_final(error):
                raise
            log.warning("refused", step="post", channel=row.channel_id, error=str(error))
            await async_store.write(store, _refused, row, error)
            self._retry_at = anyio.current_time() + RETRY_FORBIDDEN_SECONDS
        else:
            await async_store.write(store, ledger.sent, seq, sent)

    async def _post(self, row: Outgoing) -> int:
        post, extras = row.post, dict[str, Any]()
        if post.file_name:
            content = redacted_bytes(post.file or b"", self._secrets)
            extras["file"] = discord.File(io.BytesIO(content), post.file_name)
        if row.reply_to:
            question = self._message(row.channel_id, row.reply_to)
            extras["reference"] = question.to_reference(fail_if_not_exists=False)
        if post.buttons:
            extras["view"] = _view(post.buttons)
        channel = self._client.get_partial_messageable(row.channel_id)
        # Without embeds, Discord does not show what a link in an agent's text points to.
        sent: discord.Message = await channel.send(
            self._text(row) or None, nonce=row.nonce, suppress_embeds=True, **extras
        )
        return sent.id

    async def _already_there(self, row: Outgoing) -> int | None:
        """A post whose answer was lost. Discord remembers its nonce for a few minutes only."""
        wanted = (self._text(row).strip(), bool(row.post.file_name))
        channel = self._client.get_partial_messageable(row.channel_id)
        with suppress(discord.Forbidden):
            async for each in channel.history(limit=50):
                if (
                    each.author == self._client.user
                    and (each.content.strip(), bool(each.attachments)) == wanted
                    and not await async_store.read(self._box.store, ledger.is_recorded, each.id)
                ):
                    return each.id
        return None

    def _text(self, row: Outgoing) -> str:
        # Only the daemon knows a secret that came from the environment.
        return redacted(row.post.text, self._secrets)

    def _message(self, channel_id: int, discord_id: int) -> discord.PartialMessage:
        return self._client.get_partial_messageable(channel_id).get_partial_message(discord_id)


def _view(buttons: Sequence[str]) -> discord.ui.View:
    view = discord.ui.View(timeout=None)
    for custom_id in buttons:
        action = custom_id.partition(":")[0]
        style = _STYLES.get(action, discord.ButtonStyle.secondary)
        view.add_item(
            discord.ui.Button(label=notices.LABELS[action], custom_id=custom_id, style=style)
        )
    # A press is understood from its id alone, even after a restart, so the client keeps no view.
    view.stop()
    return view


def _refused(tx: Tx, row: Outgoing, error: discord.HTTPException) -> None:
    channel = row.channel_id
    if error.status == 403:
        ledger.set_state(tx, row.seq, "forbidden")
        key = f"discord:forbidden:{channel}"
        fix = (
            "Let the bot view that channel, send messages, attach files and read its history. A "
            "thread needs Send Messages in Threads as well. For a DM, share a server with it and "
            "allow DMs from there. The box keeps trying."
        )
    else:
        ledger.drop(tx, row.seq)
        # Its own notice may be refused too, so the key is what ends the chain.
        key = f"discord:dropped:{channel}:{tx.stamp[:10]}"
        fix = "That post is dropped. Check that the channel exists, and discord.channel if set."
    title = f"Discord refused a post in channel {channel}"
    alerts.raise_alert(tx, outages.KIND, title, f"Discord said: {error}\n\n{fix}", key=key)
