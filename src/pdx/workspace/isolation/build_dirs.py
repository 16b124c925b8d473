"""Giving a checkout a build folder of its own, where the person shares one among all of theirs.

cargo goes by the times of files, so in a shared folder it runs what another checkout has built.
"""

import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pdx.config import limits
from pdx.system.text import start_of

# Each key of cargo's `[build]`, and the variables that outrank it.
_CARGO = {
    "target-dir": ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"),
    "build-dir": ("CARGO_BUILD_BUILD_DIR",),
}


def variables(checkout: Path, env: Mapping[str, str], own: Path) -> dict[str, str]:
    """The variables that must change. `own` is a folder that goes with the checkout."""
    return {
        names[0]: str(own / key)
        for key, names in _CARGO.items()
        if not _cargo_folder(checkout, env, key).is_relative_to(checkout)
    }


def _cargo_folder(checkout: Path, env: Mapping[str, str], key: str) -> Path:
    given = (checkout / env[name] for name in _CARGO[key] if env.get(name))
    found = next(given, None) or next(_configured(checkout, env, key), checkout)
    return Path(os.path.normpath(found))


def _configured(checkout: Path, env: Mapping[str, str], key: str) -> Iterator[Path]:
    home = env.get("CARGO_HOME") or Path(env.get("HOME", "/"), ".cargo")
    for folder in (*(each / ".cargo" for each in (checkout, *checkout.parents)), Path(home)):
        for name in ("config", "config.toml"):
            with suppress(OSError, ValueError, LookupError, TypeError):
                text = start_of(folder / name, limits.in_force().manifest_bytes).decode()
                yield folder.parent / tomllib.loads(text)["build"][key]
