"""A real store for in-process tests, made in about a millisecond by copying an empty one."""

import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

from pdx.domain.roles import Role, Rules
from pdx.store.db import Store

ROLES = (
    Role("pdx", "afk", (), ("escalate", "intake")),
    Role(
        "pandora",
        "hitl",
        ("escalate",),
        ("clarify", "triage", "design", "review", "escalate"),
        resident=True,
    ),
    Role("envy", "afk", ("intake", "clarify"), ("clarify", "triage", "design", "escalate")),
    Role(
        "toil", "afk", ("triage",), ("clarify", "triage", "design", "execute", "review", "escalate")
    ),
    Role("greed", "hitl", ("design", "review"), ("triage", "design", "escalate")),
    Role("war", "afk", ("execute",), ("escalate",)),
)
RULES = Rules(
    roles={role.name: role for role in ROLES},
    scope_kinds={"intake": ("global",), "escalate": ("global",), "execute": ("repo", "worktree")},
)


class Clock:
    """A clock that moves only when a test sets or advances it."""

    def __init__(self, now=1_800_000_000.0):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, seconds):
        self.now += seconds


@cache
def _empty_store():
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder) / "empty.sqlite", lambda: RULES, create=True)
        store.open()
        store.close()
        return store.path.read_bytes()


def fresh_store(folder, clock=None, rules=RULES, **limits):
    """An empty store at `folder/pithos.sqlite`. `limits` are fields of Rules."""
    path = Path(folder) / "pithos.sqlite"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(0o600, exist_ok=False)
    path.write_bytes(_empty_store())
    rules = replace(rules, **limits)
    return Store(path, lambda: rules, **({"clock": clock} if clock else {}))
