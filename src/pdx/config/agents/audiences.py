"""A skill's own word on who gets it. It lies in the skill's folder, so the two come and go as one.

It is read at each launch, and is no part of the config: a broken one holds up nothing else.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pdx.domain.errors import ConfigError, Invalid
from pdx.domain.records import Scope
from pdx.domain.roles import MIB
from pdx.system.files import on_disk
from pdx.system.paths import Paths
from pdx.system.text import decode, start_of

FILE = "audience.toml"
MANIFEST = "SKILL.md"


class Audience(NamedTuple):
    roles: tuple[str, ...]
    # None for every scope.
    repos: tuple[str, ...] | None

    def has_repo(self, repo: str | None) -> bool:
        return self.repos is None or bool(repo and on_disk(repo) in self.places)

    @property
    def places(self) -> list[str]:
        return [on_disk(os.path.expanduser(each)) for each in self.repos or ()]


def read(skill: Path) -> Audience | None:
    if not os.path.lexists(file := skill / FILE):
        return None
    import tomllib

    try:
        said = tomllib.loads(decode(start_of(file, MIB), str(file)))
    except OSError as error:
        raise ConfigError(f"Cannot read {file}: {error.strerror}. Make it readable.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{file} is not TOML: {error}. Mend that line.") from None
    except Invalid as error:
        raise ConfigError(error.message) from None
    for key, value in said.items():
        if key not in Audience._fields:
            raise ConfigError(f"{file} has the key {key!r}. It takes only `roles` and `repos`.")
        if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
            raise ConfigError(f'{file} needs a list of names for {key}, as in {key} = ["…"].')
    for repo in said.get("repos", ()):
        if "\0" in repo or not repo.startswith(("/", "~/")):
            raise ConfigError(f"{file} names the repo {repo!r}. Start its path with / or ~/.")
    return Audience(tuple(said.get("roles", ())), tuple(said["repos"]) if "repos" in said else None)


def folders(paths: Paths) -> list[Path]:
    """Of every skill, by name."""
    try:
        names = sorted(os.listdir(paths.skills))
    except OSError:
        return []
    found = (paths.skills / name for name in names if not name.startswith("."))
    return [each for each in found if os.path.lexists(each / MANIFEST)]


def skills_for(paths: Paths, role: str, scope: Scope) -> Iterator[Path]:
    for skill in folders(paths):
        with suppress(ConfigError):
            said = read(skill)
            named = said and role in said.roles and os.path.isfile(skill / MANIFEST)
            if said and named and said.has_repo(scope.repo_path):
                yield skill
