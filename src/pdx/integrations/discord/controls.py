"""Buttons and slash commands. Only listed users may use them, and only they see the outcome."""

from collections.abc import Awaitable, Callable, Sequence

import discord
import structlog
from anyio.to_thread import run_sync
from discord import Interaction, app_commands

from pdx.domain.errors import PdxError
from pdx.domain.text import one_line
from pdx.integrations import async_store
from pdx.integrations.discord import actions, limits, notices
from pdx.integrations.discord.splitting import clip, split
from pdx.supervisor.box import Box
from pdx.system.secrets import redacted

log = structlog.get_logger(span="discord")


class Controls(app_commands.CommandTree[discord.Client]):
    def __init__(
        self, client: discord.Client, box: Box, users: Sequence[int], secrets: Sequence[str]
    ) -> None:
        super().__init__(client)
        self._box = box
        self._users = users
        self._secrets = secrets

        @self.command(description="What waits on you, what moves and what is planned")
        async def status(interaction: Interaction) -> None:
            await self._answer(interaction, self._status)

        @self.command(description="Stop a run, and fail the task that it holds")
        @app_commands.describe(run="A run, its task or its role", reason="Kept with the task")
        @app_commands.autocomplete(run=self._suggest)
        async def stop(interaction: Interaction, run: str, reason: str = "") -> None:
            words = (run, _name(interaction), redacted(reason, secrets))
            await self._answer(
                interaction, lambda: async_store.write(box.store, actions.stop, *words)
            )

    async def interaction_check(self, interaction: Interaction, /) -> bool:
        user = interaction.user
        if user.id in self._users and not user.bot:
            return True
        if interaction.type is not discord.InteractionType.autocomplete:
            said = f"This box does not listen to you. Your id, {user.id}, is not in discord.users."
            await interaction.response.send_message(said, ephemeral=True)
        return False

    async def on_error(self, interaction: Interaction, error: Exception, /) -> None:
        log.error("failed", step="slash command", error=redacted(str(error), self._secrets))

    async def press(self, interaction: Interaction) -> None:
        if await self.interaction_check(interaction):
            button = str(dict(interaction.data or {}).get("custom_id"))
            await self._answer(interaction, lambda: self._obey(button, _name(interaction)))

    async def _obey(self, button: str, who: str) -> str:
        action, _, subject = button.partition(":")
        if action == "land":
            return await run_sync(actions.land, self._box, subject)
        return await async_store.write(self._box.store, actions.press, button, who)

    async def _status(self) -> str:
        return notices.block(await run_sync(actions.status, self._box))

    async def _suggest(
        self, interaction: Interaction, typed: str
    ) -> list[app_commands.Choice[str]]:
        found = await async_store.read(self._box.store, actions.runs_like, typed)
        return [
            app_commands.Choice(name=clip(label, limits.CHOICE_CHARACTERS), value=run_id)
            for run_id, label in found.items()
        ]

    async def _answer(self, interaction: Interaction, act: Callable[[], Awaitable[str]]) -> None:
        # Discord waits three seconds for this, and refuses it for a press that it sent twice.
        await interaction.response.defer(ephemeral=True, thinking=True)
        try:
            said = await act()
            log.info("obeyed", user=interaction.user.id, outcome=one_line(said, 80))
        except PdxError as refusal:
            said = refusal.message
        for part in split(redacted(said, self._secrets)):
            await interaction.followup.send(part, ephemeral=True, suppress_embeds=True)


def _name(interaction: Interaction) -> str:
    return one_line(interaction.user.name, 40)
