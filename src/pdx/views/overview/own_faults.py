"""The command for an alert about the box itself: edit the file at fault, or start a new daemon."""

import os
import shlex
from pathlib import Path

from pdx.config import secrets
from pdx.config.load import Config
from pdx.system.secrets import DISCORD_TOKEN, NOTIFY_URLS

RESTART = "pdx daemon restart"


def command(config: Config, kind: str, key: str, body: str) -> str | None:
    """None if the alert only tells of something that is over."""
    if kind in ("kill_failure", "reconciler_stuck", "upgrade_failure"):
        return RESTART
    settings = config.paths.user / "supervisor.toml"
    if kind == "config_error":
        named = [each for each in config.sources if str(each) in body and each.is_file()]
        return edit(min(named, key=lambda each: body.index(str(each)), default=settings))
    if kind != "outreach_error" or key.startswith("discord:dropped:"):
        return None
    files = secrets.files(config)
    if key.startswith("notify:"):
        return edit(files[NOTIFY_URLS]) if NOTIFY_URLS in files else RESTART
    if key in ("discord:down:token", "discord:down:rejected"):
        return edit(files.get(DISCORD_TOKEN, settings))
    # The rest are faults of Discord or the network, which a new daemon tries again at once.
    return RESTART if key.startswith("discord:") and ":user:" not in key else edit(settings)


def edit(file: Path) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    return f"{editor} {shlex.quote(str(file))}"
