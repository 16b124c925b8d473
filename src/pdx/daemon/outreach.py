"""Runs Discord, notifications and the following of pull requests, and imports none until needed."""

from collections.abc import Callable, Coroutine, Mapping
from importlib import import_module

import anyio

from pdx.config.secrets import files
from pdx.config.sections.discord import Discord
from pdx.config.sections.landing import Landing
from pdx.config.sections.notify import Notify
from pdx.integrations import async_store, outages
from pdx.store.landing import pull_requests
from pdx.supervisor.box import Box
from pdx.system.secrets import NOTIFY_URLS

Serve = Callable[[Box, Mapping[str, str]], Coroutine[None, None, None]]


async def discord(box: Box, secrets: Mapping[str, str]) -> None:
    def settings() -> Discord | None:
        section = box.config.section(Discord)
        return section if section.users else None

    await _follow(box, secrets, settings, "pdx.integrations.discord.service", "discord:")


async def notify(box: Box, secrets: Mapping[str, str]) -> None:
    def settings() -> Notify | None:
        section = box.config.section(Notify)
        return section if section.urls_file or NOTIFY_URLS in secrets else None

    await _follow(box, secrets, settings, "pdx.integrations.notify", "notify:")


async def forges(box: Box) -> None:
    """A box with no pull request, and no setting that leads to one, reads the store only once."""

    def is_set_up() -> bool:
        landing = box.config.section(Landing)
        return any(e.mode == "pr" or e.issue_label for e in (landing, *landing.repos.values()))

    if not await async_store.read(box.store, pull_requests.is_anything_followed):
        while not is_set_up():
            await box.changes.wait()
    service = await anyio.to_thread.run_sync(
        import_module, "pdx.integrations.pull_requests.service"
    )
    await service.serve(box)


async def _follow(
    box: Box, secrets: Mapping[str, str], settings: Callable[[], object], module: str, keys: str
) -> None:
    """Start the module's `serve` afresh after each edit to its settings."""
    has_secret = bool(secrets)
    while True:
        current = settings()
        if has_secret:
            await async_store.write(box.store, outages.report, outages.SECRET_LOST, {})
        async with anyio.create_task_group() as running:
            if current is None:
                await async_store.write(box.store, outages.report, keys, {})
            else:
                serve: Serve = (await anyio.to_thread.run_sync(import_module, module)).serve
                running.start_soon(serve, box, secrets)
            while settings() == current:
                await box.changes.wait()
            running.cancel_scope.cancel()
        has_secret = bool(files(box.config))
