"""One role's configuration, with every layer applied for one scope."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pdx.domain.roles import READING, Role

# Harness tools beyond the shell and reading, by what they are for. "all" is whatever it offers.
Toolset = Literal["edit", "web", "subagents", "all"]
Tier = Literal["standard", "light"]


@dataclass(frozen=True)
class HarnessChoice:
    # None until a layer picks one; the box then takes the first that is installed.
    kind: str | None = None
    model: str | None = None
    system_prompt_mode: Literal["append", "replace"] = "append"
    tools: tuple[str, ...] = ()
    argv: tuple[str, ...] = ()
    # These count only while `tools` is empty.
    toolsets: tuple[str, ...] = ("all",)
    # Of its table under [harnesses], or else its kind. Empty while `kind` is None.
    name: str = ""
    # Its model runs on the person's own machines.
    local: bool = False
    # The address of that model's server.
    server: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    # The tokens that the server has for one run, as it said at the launch.
    context: int | None = None

    def __post_init__(self) -> None:
        if not self.name:
            object.__setattr__(self, "name", self.kind or "")

    @property
    def trimmed(self) -> bool:
        """Whether the box leaves out what the role does not use."""
        return not self.tools and "all" not in self.toolsets

    def called(self, name: str, tables: Mapping[str, "NamedHarness"]) -> "HarnessChoice":
        """As the harness of this name, with whatever its table says."""
        said = (
            {key: it for key, it in vars(tables[name]).items() if it is not None}
            if name in tables
            else {}
        )
        return replace(self, **{"kind": name, "name": name, **said})

    def for_another(self) -> "HarnessChoice":
        """Without what is spelt for one harness."""
        return HarnessChoice(system_prompt_mode=self.system_prompt_mode, toolsets=self.toolsets)


@dataclass(frozen=True)
class NamedHarness:
    """A table under [harnesses]. None leaves a value to the role."""

    kind: str
    model: str | None = None
    tools: tuple[str, ...] | None = None
    argv: tuple[str, ...] | None = None
    local: bool = False
    server: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class McpServer:
    command: str
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Agent:
    role: Role
    harness: HarnessChoice
    # The role's own prompt, then its shared includes and appends, as text.
    instructions: tuple[str, ...] = ()
    # The text of each selected policy pack, in order.
    policies: tuple[str, ...] = ()
    # Folders that each hold a SKILL.md.
    skills: tuple[Path, ...] = ()
    mcp_servers: Mapping[str, McpServer] = field(default_factory=dict)
    tmux_post_create_hook: str | None = None
    # Where each value came from, as `pandora-spawn preview` prints it.
    provenance: Mapping[str, Any] = field(default_factory=dict)
    # More of the box's commands for its prompt's reference, such as "pithos search".
    commands: tuple[str, ...] = ()
    # The person wrote the role's prompt, in place of a bundled one.
    own_prompt: bool = False
    # The harnesses to use, in order, while `harness` is paused.
    fallbacks: tuple[HarnessChoice, ...] = ()
    # It is to have a headless browser.
    browser: bool = False

    @property
    def harnesses(self) -> tuple[HarnessChoice, ...]:
        return (self.harness, *self.fallbacks)

    def on(self, choice: HarnessChoice) -> "Agent":
        """For one launch, on one of its harnesses."""
        return replace(self, harness=choice, fallbacks=())

    @property
    def edits(self) -> bool:
        if self.role.reads_only:
            return False
        return "edit" in self.harness.toolsets or not READING.issuperset(self.role.claims)
