"""A Gitea's token, which is in a file that config names for that site alone."""

import os
import shlex
from pathlib import Path

from pdx.config import secrets
from pdx.config.load import Config
from pdx.domain.errors import ConfigError
from pdx.forges import addresses
from pdx.forges.errors import BadLogin
from pdx.system.masking import known

SCOPES = "write:repository, write:issue, read:user and read:organization"


def file_of(config: Config, site: str) -> Path | None:
    files = secrets.token_files(config)
    return next((file for each, file in files.items() if addresses.plain(each) == site), None)


def read(config: Config, site: str) -> str:
    """Read for each request, so that a new token needs no restart."""
    if (file := file_of(config, site)) is None:
        raise BadLogin(
            f"The box has no token for {site}",
            f"{how_to_make(site)} Put it in a file that only you may read, and name that in "
            f'supervisor.toml:\n\n[landing.token_files]\n"{site}" = "~/.config/gitea-token"',
            _edit(config.paths.user / "supervisor.toml"),
        )
    try:
        token = secrets.token_in(config, file)
    except ConfigError as error:
        raise bad_login(config, site, error.message) from None
    if config.paths.data.is_dir():
        # It is passed on to nobody. This masks it if a forge or an agent repeats it.
        known.note(config.paths.data, {"TOKEN": token})
    return token


def bad_login(config: Config, site: str, said: str) -> BadLogin:
    file = file_of(config, site) or config.paths.user / "supervisor.toml"
    detail = f"{said}\n\n{how_to_make(site)} Put it alone in {file}."
    return BadLogin(f"The box's token for {site} does not work", detail, _edit(file))


def how_to_make(site: str) -> str:
    return f"Make a token at {site}/user/settings/applications with {SCOPES}."


def _edit(file: Path) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    return f"{editor} {shlex.quote(str(file))}"
