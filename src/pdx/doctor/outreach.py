"""Whether Discord and notifications have what they need. Nothing is sent."""

from collections.abc import Iterator, Mapping
from importlib.util import find_spec

from pdx.config import secrets
from pdx.config.load import Config
from pdx.config.sections.discord import Discord
from pdx.config.sections.report import DailyReport
from pdx.doctor.check import Check
from pdx.domain.errors import ConfigError
from pdx.system.secrets import DISCORD_TOKEN, NOTIFY_URLS


def checks(config: Config, env: Mapping[str, str]) -> Iterator[Check]:
    if config.section(Discord).users:
        if find_spec("discord"):
            yield _secret("discord", DISCORD_TOKEN, config, env)
        else:
            fix = "In the checkout, run: make local"
            yield Check("discord", "fail", "The discord extra is not installed.", fix)
    if NOTIFY_URLS in secrets.files(config) or env.get(NOTIFY_URLS):
        yield _secret("notify", NOTIFY_URLS, config, env)
    elif config.section(DailyReport).at and not config.section(Discord).users:
        fix = "Set notify.urls_file or discord.users in supervisor.toml."
        yield Check("report", "warn", "report.at is set, and the report has nowhere to go.", fix)


def _secret(name: str, variable: str, config: Config, env: Mapping[str, str]) -> Check:
    file = secrets.files(config).get(variable)
    try:
        (secrets.discord_token if variable == DISCORD_TOKEN else secrets.notify_urls)(config, env)
    except ConfigError as error:
        # The daemon may have a variable that this shell lacks.
        return Check(name, "fail" if file else "warn", "Its secret was not found.", error.message)
    if file and file.stat().st_mode & 0o077:
        return Check(name, "warn", f"Other users may read {file}.", f"Run `chmod 600` on {file}.")
    return Check(name, "ok", f"Its secret is in {file or variable}.")
