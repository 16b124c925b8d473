"""Finds the box's own tokens and apprise URLs. Config names their files and never holds them."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pdx.config import limits
from pdx.config.files.spellings import located
from pdx.config.load import Config
from pdx.domain.errors import ConfigError, Invalid
from pdx.system.masking.digests import MASK
from pdx.system.secrets import DISCORD_TOKEN, NOTIFY_URLS
from pdx.system.text import read_limited

_KEYS = {DISCORD_TOKEN: ("discord", "token_file"), NOTIFY_URLS: ("notify", "urls_file")}
_OF_GITHUB = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
# Anything shorter would match ordinary text.
_SHORTEST = 12


def files(config: Config) -> dict[str, Path]:
    """Each file that config names, by the variable that it stands in for or by its forge."""
    tables = config.settings.tables
    return token_files(config) | {
        variable: Path(located(spelling, config.paths))
        for variable, (table, key) in _KEYS.items()
        if (spelling := tables.get(table, {}).get(key))
    }


def token_files(config: Config) -> dict[str, Path]:
    """The file of each Gitea's token, by its site."""
    named = config.settings.tables.get("landing", {}).get("token_files", {})
    return {site: Path(located(spelling, config.paths)) for site, spelling in named.items()}


def token_in(config: Config, file: Path) -> str:
    if token := _token(_words_in(config, file, "landing.token_files")):
        return token
    raise ConfigError(f"{file} does not hold one token alone.")


def discord_token(config: Config, env: Mapping[str, str]) -> str:
    if token := _token(_words(config, env, DISCORD_TOKEN)):
        return token
    if file := files(config).get(DISCORD_TOKEN):
        raise ConfigError(f"{file} does not hold a Discord token. Put the token alone in it.")
    raise ConfigError(
        f"[discord] lists users, but {DISCORD_TOKEN} does not hold a token. Name a file that "
        "does as discord.token_file in supervisor.toml, or set the variable and reopen the box."
    )


def notify_urls(config: Config, env: Mapping[str, str]) -> list[str]:
    if urls := _words(config, env, NOTIFY_URLS):
        return list(dict.fromkeys(urls))
    if file := files(config).get(NOTIFY_URLS):
        raise ConfigError(f"{file} holds no URL. Put one apprise URL on each line.")
    raise ConfigError(
        "There is nowhere to notify. Name a file of apprise URLs as notify.urls_file in "
        f"supervisor.toml, or set {NOTIFY_URLS}."
    )


def known(config: Config, env: Mapping[str, str]) -> list[str]:
    """Every secret that can be found, for keeping out of what is stored or sent."""
    found: list[str] = []
    for variable in _KEYS:
        found += env.get(variable, "").split()
        with suppress(ConfigError):
            found += _words(config, {}, variable)
    found += _tokens(config)
    return sorted((each for each in found if len(each) >= _SHORTEST), key=len, reverse=True)


def without_forge_tokens(config: Config, env: Mapping[str, str]) -> dict[str, str]:
    """For an agent, a set-up or a check. A box that uses no forge withholds nothing."""
    landing = config.settings.tables.get("landing", {})
    if landing.get("share_tokens"):
        return dict(env)
    names = _OF_GITHUB if _may_use_github(landing) else ()
    tokens = [*_tokens(config), *(env[name] for name in names if name in env)]
    tokens = [each for each in tokens if len(each) >= _SHORTEST]
    kept = {name: value for name, value in env.items() if name not in names and value not in tokens}
    for token in tokens:
        # It may be inside an address too.
        kept = {name: value.replace(token, MASK) for name, value in kept.items()}
    return kept


def _may_use_github(landing: Mapping[str, Any]) -> bool:
    for table in (landing, *landing.get("repos", {}).values()):
        uses_forge = table.get("mode") == "pr" or "issue_label" in table
        if uses_forge and table.get("forge", landing.get("forge")) != "gitea":
            return True
        if table.get("forge") == "github":
            return True
    return False


def _tokens(config: Config) -> list[str]:
    found = []
    for file in token_files(config).values():
        with suppress(ConfigError):
            found.append(token_in(config, file))
    return found


def _token(words: list[str]) -> str | None:
    return words[0] if len(words) == 1 and words[0].isascii() and words[0].isprintable() else None


def _words(config: Config, env: Mapping[str, str], variable: str) -> list[str]:
    """A named file wins, because it can change while the box is open."""
    file = files(config).get(variable)
    if file is None:
        return env.get(variable, "").split()
    return _words_in(config, file, ".".join(_KEYS[variable]))


def _words_in(config: Config, file: Path, key: str) -> list[str]:
    fix = f"Correct the file, or {key} in supervisor.toml."
    try:
        if not file.is_file():
            raise ConfigError(f"{file} is missing, or is not a small text file. {fix}")
        with file.open("rb") as stream:
            limit = limits.of(config).config_bytes
            lines = read_limited(stream, limit, str(file), "limits.config_bytes").splitlines()
    except OSError as error:
        raise ConfigError(f"Cannot read {file}: {error.strerror}. {fix}") from None
    except Invalid as error:
        raise ConfigError(error.message) from None
    return [word for line in lines if not line.lstrip().startswith("#") for word in line.split()]
