"""One session with Discord: the client, and the loops that serve it."""

import math
from collections.abc import Sequence
from typing import Any

import anyio
import discord
import structlog

from pdx.config.sections.discord import Discord
from pdx.integrations import async_store, outages
from pdx.integrations.discord import controls
from pdx.integrations.discord.posting import Posting, is_final
from pdx.integrations.discord.receiving import Receiver
from pdx.supervisor.box import Box

log = structlog.get_logger(span="discord")
_AUTHENTICATION_FAILED = 4004
# The library would go on trying in silence, with waits that grow to a quarter of an hour.
GATEWAY_SECONDS = 120.0


def is_rejection(error: BaseException) -> bool:
    if isinstance(error, discord.ConnectionClosed):
        return error.code == _AUTHENTICATION_FAILED
    if isinstance(error, discord.HTTPException):
        return error.status == 401
    return isinstance(error, discord.LoginFailure)


class Bot(discord.Client):
    def __init__(self, box: Box, secrets: Sequence[str]) -> None:
        # None is privileged: Discord gives the text of DMs and mentions to any bot.
        intents = discord.Intents(guilds=True, guild_messages=True, dm_messages=True)
        super().__init__(
            intents=intents, allowed_mentions=discord.AllowedMentions.none(), max_messages=None
        )
        self._box = box
        self._secrets = secrets
        self._settings = box.config.section(Discord)
        self._receiver = Receiver(self, box, self._settings, secrets)
        self._controls = controls.Controls(self, box, self._settings.users, secrets)
        # One queue keeps messages in order. None stands for all that the gateway missed.
        self._arrive, self._arrivals = anyio.create_memory_object_stream[discord.Message | None](
            math.inf
        )
        self._patience = anyio.CancelScope()

    async def serve(self, token: str) -> None:
        """Ends only by raising."""
        try:
            await self.login(token)
            direct = await self._open_direct_channels()
            homes = [self._settings.channel] if self._settings.channel else direct
            await self._receiver.watch({each: each in direct for each in (*direct, *homes)})
            await self._controls.sync()
            async with anyio.create_task_group() as loops:
                loops.start_soon(self._listen)
                loops.start_soon(Posting(self, self._box, homes, self._secrets).run)
                await self.on_disconnect()
                with self._patience:
                    await self.connect()
                raise ConnectionError("The gateway closed, or does not answer.")
        finally:
            with anyio.move_on_after(2, shield=True):
                await self.close()
            self._arrive.close()
            self._arrivals.close()

    async def on_disconnect(self) -> None:
        deadline = anyio.current_time() + GATEWAY_SECONDS
        self._patience.deadline = min(self._patience.deadline, deadline)

    async def on_connect(self) -> None:
        self._patience.deadline = math.inf
        # Only a new session comes here. A resumed one is sent what it missed.
        self._arrive.send_nowait(None)

    async def on_resumed(self) -> None:
        self._patience.deadline = math.inf
        log.info("resumed")

    async def on_message(self, message: discord.Message) -> None:
        if self._receiver.admits(message, isinstance(message.channel, discord.DMChannel)):
            self._arrive.send_nowait(message)

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        if interaction.type is discord.InteractionType.component:
            await self._controls.press(interaction)

    async def on_error(self, event_method: str, /, *args: Any, **kwargs: Any) -> None:
        log.error("failed", step=event_method, exc_info=True)

    async def _listen(self) -> None:
        async for message in self._arrivals:
            if message:
                await self._receiver.take(message, isinstance(message.channel, discord.DMChannel))
            else:
                await self._receiver.catch_up()
                await async_store.write(self._box.store, outages.report, "discord:down:", {})
                log.info("connected", bot=str(self.user))

    async def _open_direct_channels(self) -> list[int]:
        channels, faults = [], {}
        for user in dict.fromkeys(self._settings.users):
            try:
                channels.append((await self.create_dm(discord.Object(user))).id)
            except discord.HTTPException as error:
                if not is_final(error):
                    raise
                faults[str(user)] = (
                    f"Discord cannot reach user {user}",
                    f"Discord said: {error}\n\nCheck that id in discord.users in supervisor.toml.",
                )
        await async_store.write(self._box.store, outages.report, "discord:user:", faults)
        return channels
