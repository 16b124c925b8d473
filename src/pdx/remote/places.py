"""A host as the box finds it again: its name, its settings, and this box's name there."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from pdx.config.load import Config
from pdx.config.sections.hosts import Hosts, HostSettings
from pdx.domain.errors import NotFound
from pdx.domain.text import nearest
from pdx.system.files import on_disk, private_dir, write_atomic
from pdx.system.locks import locked
from pdx.system.paths import Paths

_WHERE = ("kind", "target", "directory", "context", "namespace")


@dataclass(frozen=True)
class Place:
    name: str
    settings: HostSettings
    # Tells this box's runs from those of any other that uses the same account or namespace.
    box_id: str

    @cached_property
    def key(self) -> str:
        """The same for as long as the settings lead to the same runs."""
        where = [self.name, self.box_id, *(getattr(self.settings, each) for each in _WHERE)]
        return f"{self.name}-{hashlib.sha256(ascii(where).encode()).hexdigest()[:8]}"

    @property
    def edition(self) -> str:
        """Changes with any of the settings."""
        return hashlib.sha256(ascii(self.settings.model_dump()).encode()).hexdigest()[:8]

    @property
    def tenant(self) -> str:
        """The far side's folder, and the label of the pods."""
        return f"{self.box_id}-{self.name}"


def configured(config: Config) -> dict[str, Place]:
    named = config.section(Hosts).named
    return {name: Place(name, each, box_id(config.paths)) for name, each in named.items()}


def named(config: Config, name: str) -> Place:
    if name not in (places := configured(config)):
        fix = nearest(name, list(places)) if places else "Add [hosts.NAME] to supervisor.toml."
        raise NotFound(f"There is no host {name!r}. {fix}")
    return places[name]


def folder(paths: Paths) -> Path:
    return private_dir(paths.data / "hosts")


@cache
def box_id(paths: Paths) -> str:
    """A copy of the data dir is another box, and must not end the first one's runs."""
    file = folder(paths) / "seed"
    with locked(file.with_suffix(".lock")):
        seed = b""
        with suppress(FileNotFoundError):
            seed = file.read_bytes()
        if not seed:
            write_atomic(file, seed := os.urandom(16).hex().encode())
    return hashlib.sha256(seed + os.fsencode(on_disk(paths.data))).hexdigest()[:12]
