"""Which box, config, store and run a command is about."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NoReturn

from pdx.cli.framework.readers import reader
from pdx.domain.errors import ConfigError, Invalid
from pdx.domain.roles import ArtifactRule, Rules
from pdx.store.db import Store
from pdx.system.files import absolute, private_dir
from pdx.system.paths import DATABASE, Paths

if TYPE_CHECKING:
    from pdx.config.load import Config
    from pdx.store.link_calls import CallStore


class _Watched(Store):
    """The store as a watcher gets it. One that wrote could set itself off for ever."""

    def write(self) -> NoReturn:
        raise Invalid(
            "A watcher may read the box, but not change it (PDX_HOOK is set). "
            "To queue work by rule, use a schedule or a monitor."
        )


class Link:
    """The confined or remote run whose call this is."""

    def __init__(
        self, run_id: str, store: "CallStore", resent: bool, is_remote: bool = False
    ) -> None:
        self.is_remote = is_remote
        self.run_id = run_id
        self.store = store
        self.resent = resent
        # Why the command failed, if it did.
        self.fault: Exception | None = None
        # Has the run's own side open a file and send it. Set as the command starts.
        self.open_file: Callable[[str], BinaryIO]


# Not a variable of the environment, which any caller could set.
link: Link | None = None


@contextmanager
def over(current: Link) -> Iterator[None]:
    global link
    link = current
    try:
        yield
    finally:
        link = None


def directory() -> str:
    """Where the command was given. Empty if that has gone."""
    try:
        return os.getcwd()
    except OSError:
        return ""


def rules_of(tool: str) -> Rules:
    """Empty while the tool has no store."""
    if not (paths().database if tool == "pdx" else pithos_database()).exists():
        return Rules({})
    return (_box_rules if tool == "pdx" else pithos_rules)()


def has_local_only_repo(tool: str) -> bool:
    return any(rules_of(tool).local_only.values())


def note_fault(error: Exception) -> None:
    """The link sends a call again if it failed only because the box was being upgraded."""
    if link:
        link.fault = error


def paths() -> Paths:
    return Paths.from_env(os.environ)


def config() -> "Config":
    """The config in force: the files if they are valid, else the last good ones."""
    from pdx.config.load import effective

    return effective(paths())


def store() -> Store:
    """The box's own store. `pdx` ignores PITHOS_DB."""
    return _store(paths().database, _box_rules)


def pithos_database() -> Path:
    named = os.environ.get("PITHOS_DB")
    return absolute(named) if named else paths().database


def pithos_store(may_be_new: bool = False) -> Store:
    """The store that PITHOS_DB names, or else the box's own."""
    database = pithos_database()
    if may_be_new and _names_a_new_store(database):
        private_dir(database.parent)
        return Store(database, pithos_rules, create=True)
    return _store(database, pithos_rules)


def pithos_box() -> Paths | None:
    """The box that the `pithos` store belongs to. A bare database belongs to none."""
    if not os.environ.get("PITHOS_DB") or _is_the_named_box():
        return paths()
    database = pithos_database()
    if _is_in_a_box(database):
        return Paths.from_env({**os.environ, "PDX_DATA_DIR": str(database.parent)})
    return None


def pithos_config() -> "Config":
    from pdx.config.load import effective

    if box := pithos_box():
        return effective(box)
    # A bare database has no user dir unless one is named, and no daemon to report a broken edit.
    user = os.environ.get("PDX_USER_DATA_DIR") or os.devnull
    found = effective(Paths(pithos_database().parent, absolute(user)))
    if found.problem:
        raise ConfigError(found.problem)
    return found


def pithos_rules() -> Rules:
    return pithos_config().rules


def contract() -> Sequence[ArtifactRule]:
    """The Artifact Contract. PITHOS_DB with neither of the box's variables means none."""
    env = os.environ
    if env.get("PITHOS_DB") and not env.get("PDX_USER_DATA_DIR") and not _is_the_named_box():
        return ()
    return pithos_config().artifact_rules


def acting_run(flag: str | None = None) -> str:
    """The run on whose behalf a command acts: `--run`, or else PITHOS_RUN_ID."""
    own = os.environ.get("PITHOS_RUN_ID")
    if flag and own and flag != own:
        raise Invalid(
            f"--run is {flag}, but PITHOS_RUN_ID is {own}. A run acts only as itself: drop --run."
        )
    if run_id := flag or own:
        return run_id
    raise Invalid(
        "This command acts for a run, and none is named. Pass --run or set PITHOS_RUN_ID. "
        "A person needs no run with `pdx`: see `pdx --help`."
    )


def _names_a_new_store(database: Path) -> bool:
    """Not so for a run, a watcher or a box's own file: there, a missing store is a loss."""
    env = os.environ
    if not env.get("PITHOS_DB") or env.get("PITHOS_RUN_ID") or env.get("PDX_HOOK"):
        return False
    return not database.exists() and not _is_in_a_box(database)


def _is_in_a_box(database: Path) -> bool:
    return database.name == DATABASE and (database.parent / "templates").is_dir()


def _is_the_named_box() -> bool:
    data = os.environ.get("PDX_DATA_DIR")
    if not data:
        return False
    own, named = absolute(data) / DATABASE, pithos_database()
    return own == named or own.resolve() == named.resolve()


def _box_rules() -> Rules:
    return config().rules


def _store(path: Path, rules: Callable[[], Rules]) -> Store:
    if link:
        return link.store
    return _opened(path, rules).read_by(reader())


def _opened(path: Path, rules: Callable[[], Rules]) -> Store:
    if os.environ.get("PDX_HOOK"):
        return _Watched(path, rules)
    # A warm worker keeps its connection for as long as the path names the same file.
    try:
        found = path.stat()
    except OSError:
        return Store(path, rules)
    return _kept(path, rules, found.st_dev, found.st_ino)


@lru_cache(maxsize=2)
def _kept(path: Path, rules: Callable[[], Rules], device: int, inode: int) -> Store:
    return Store(path, rules)


def require_place(directory: str | None, capability: str, in_worktree: bool) -> None:
    fits_global = "global" in config().rules.scope_kinds.get(capability, ("global",))
    if directory is None and (in_worktree or not fits_global):
        raise Invalid("This work happens in a repo. Say which with --in DIR, such as: --in .")
