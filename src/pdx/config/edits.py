"""Changing one setting in a user's file, keeping the rest as they wrote it."""

import tomlkit

from pdx.config.load import load
from pdx.system.files import private_dir, write_atomic
from pdx.system.paths import Paths
from pdx.system.text import decode


def set_setting(paths: Paths, table: str, key: str, value: float) -> None:
    """Refuses while the config is broken, since the change would not apply."""
    load(paths)
    file = (paths.user / "supervisor.toml").resolve()
    private_dir(paths.user)
    exists = file.exists()
    document = tomlkit.parse(decode(file.read_bytes(), str(file)) if exists else "")
    document.setdefault(table, tomlkit.table())[key] = value
    write_atomic(file, document.as_string(), file.stat().st_mode & 0o777 if exists else 0o600)
