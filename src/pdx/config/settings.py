"""A valid config as plain data, so that it can be kept on disk and used without pydantic."""

from dataclasses import dataclass, field
from typing import Any

from pdx.config.agents.agent import McpServer, NamedHarness
from pdx.config.agents.changes import Change
from pdx.domain.roles import ArtifactRule, Role, Rules


@dataclass(frozen=True)
class Brain:
    """What drives a role: a prompt, or one of our own modules."""

    # A bundled file, or the path of the person's own, whose text is then `text`.
    template: str | None = None
    text: str | None = None
    includes: list[str] = field(default_factory=list)
    module: str | None = None
    # The role's own settings, such as max_per_scope, and where each came from.
    provenance: dict[str, Any] = field(default_factory=dict)
    toolsets: list[str] = field(default_factory=lambda: ["all"])
    tier: str = "standard"


@dataclass(frozen=True)
class Policy:
    files: list[str]
    text: str


@dataclass(frozen=True)
class Settings:
    rules: Rules
    brains: dict[str, Brain]
    changes: list[Change]
    policies: dict[str, Policy]
    mcp_servers: dict[str, McpServer]
    artifact_rules: list[ArtifactRule]
    # The tables of supervisor.toml, as written.
    tables: dict[str, Any]
    harnesses: dict[str, NamedHarness] = field(default_factory=dict)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Settings":
        rules = tupled(data["rules"])
        rules["roles"] = {name: Role(**tupled(role)) for name, role in rules["roles"].items()}
        rules["scope_kinds"] = tupled(rules["scope_kinds"])
        return cls(
            rules=Rules(**rules),
            brains={name: Brain(**each) for name, each in data["brains"].items()},
            changes=[Change(**each) for each in data["changes"]],
            policies={name: Policy(**each) for name, each in data["policies"].items()},
            mcp_servers={n: McpServer(**tupled(each)) for n, each in data["mcp_servers"].items()},
            artifact_rules=[ArtifactRule(**each) for each in data["artifact_rules"]],
            tables=data["tables"],
            harnesses={
                n: NamedHarness(**tupled(it)) for n, it in data.get("harnesses", {}).items()
            },
        )


def tupled(fields: dict[str, Any]) -> dict[str, Any]:
    """A record's fields as they were before JSON made lists of its tuples."""
    return {key: tuple(each) if isinstance(each, list) else each for key, each in fields.items()}
