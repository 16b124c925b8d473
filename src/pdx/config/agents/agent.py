"""One role's configuration, with every layer applied for one scope."""

from collections.abc import Mapping
from dataclasses import dataclass, field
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

    @property
    def trimmed(self) -> bool:
        """Whether the box leaves out what the role does not use."""
        return not self.tools and "all" not in self.toolsets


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

    @property
    def edits(self) -> bool:
        return "edit" in self.harness.toolsets or not READING.issuperset(self.role.claims)
