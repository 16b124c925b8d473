"""Roles, capabilities and the other rules that config hands to the store."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Mode = Literal["afk", "hitl"]
ScopeKind = Literal["global", "repo", "worktree"]

SYSTEM_ROLE = "pdx"
PANDORA = "pandora"
HOPE = "hope"
DOUBT = "doubt"
CURATOR = "curator"
# Work that changes no file.
READING = frozenset({"intake", "clarify", "triage", "design", "review"})
ESCALATE = "escalate"
INTAKE = "intake"
# A role of the person's own may have this name or claim this, so ask `verifies` and not the names.
VERIFY = "verify"
# The same holds of this, and `curates`.
CURATE = "curate"

MIB = 1024 * 1024


@dataclass(frozen=True)
class Role:
    name: str
    mode: Mode
    claims: tuple[str, ...]
    enqueues: tuple[str, ...]
    # A resident role always has one run, in the global scope, whether or not there is work.
    resident: bool = False
    max_per_scope: int = 1
    trunk_guard: bool = True
    description: str = ""
    # She is Doubt, who gives verdicts on changes and may write nothing.
    verifies: bool = False
    # A role of the person's own that has `reads_only`.
    is_reader: bool = False
    # The commands that it may run besides the box's own, as patterns. None if it may run any.
    shell: tuple[str, ...] | None = None
    # She is the curator, who reads what went wrong and may only propose.
    curates: bool = False

    @property
    def reads_only(self) -> bool:
        return self.verifies or self.curates or self.is_reader


@dataclass(frozen=True)
class ArtifactRule:
    capability: str
    kind: str
    required: bool
    title: str
    body: str


@dataclass(frozen=True)
class Rules:
    """What the store enforces beyond its own schema."""

    # In launch order. Includes the system role, which claims nothing.
    roles: Mapping[str, Role]
    # The scope kinds that a capability needs. One that is absent here fits any scope.
    scope_kinds: Mapping[str, tuple[ScopeKind, ...]] = field(default_factory=dict)
    max_body_bytes: int = 16 * MIB
    max_queued_intake: int = 10_000
    max_chain_depth: int = 12
    max_chain_tasks: int = 200
    max_title_chars: int = 4000
    # The directories under `[landing.repos]` that set `local_only`, as they are spelled there.
    local_only: Mapping[str, bool] = field(default_factory=dict)
    max_task_images: int = 30

    def claimants(self, capability: str) -> list[Role]:
        return [role for role in self.roles.values() if capability in role.claims]

    def verifies(self, capability: str) -> bool:
        return any(role.verifies for role in self.claimants(capability))

    def reads_only(self, capability: str) -> bool:
        """Whether no role that might take such a task can change a file."""
        roles = self.claimants(capability)
        return bool(roles) and all(role.reads_only for role in roles)

    @property
    def has_curator(self) -> bool:
        return CURATOR in self.roles and self.roles[CURATOR].curates

    @property
    def capabilities(self) -> list[str]:
        return list(dict.fromkeys(c for role in self.roles.values() for c in role.claims))
