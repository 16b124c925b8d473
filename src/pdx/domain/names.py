"""The names that people see for runs. They hold only what is safe in a tmux session name."""

import re
from pathlib import PurePath

from pdx.domain.records import Scope
from pdx.domain.roles import Role

DAEMON = "pdx--daemon"
_LONGEST_PATH = 80


def logical_name(role: Role, scope: Scope, session_id: str, home: PurePath | str) -> str:
    name = f"pdx--{safe(role.name)}"
    if role.resident:
        return name
    return f"{name}__{_slug(scope, PurePath(home))}--{safe(session_id[:8])}"


def safe(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "-", name)


def _slug(scope: Scope, home: PurePath) -> str:
    if scope.canonical_path is None:
        return scope.kind
    path = PurePath(scope.canonical_path)
    if path.is_relative_to(home):
        path = path.relative_to(home)
    # The end of a long path says the most.
    words = re.sub(r"[^A-Za-z0-9]+", "-", str(path))[-_LONGEST_PATH:].strip("-")
    return f"{scope.kind}-{words or 'home'}"
