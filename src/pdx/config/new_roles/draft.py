"""A role that is yet to be saved."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Draft:
    """A role that claims the capability of its own name."""

    name: str
    prompt: str
    edits: bool
    # Its keys in agents.toml, besides `claims` and `prompt`.
    table: dict[str, Any] = field(default_factory=dict)
    # For the person: each thing, and a note on it.
    carried: list[tuple[str, str]] = field(default_factory=list)
    not_carried: list[tuple[str, str]] = field(default_factory=list)
    besides: list[tuple[str, str]] = field(default_factory=list)

    @property
    def prompt_file(self) -> str:
        return f"roles/{self.name}.md"

    @property
    def whole_table(self) -> dict[str, Any]:
        return {"claims": [self.name], "prompt": self.prompt_file, **self.table}
