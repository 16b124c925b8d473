"""The shapes of a person's agents.toml and artifacts.toml."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from pdx.config.agents.agent import Tier, Toolset
from pdx.config.harnesses import declared
from pdx.config.section import Table
from pdx.domain.roles import Mode, ScopeKind


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("cannot hold a NUL character")
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("cannot be empty")
    return text


def _shaped(pattern: str, description: str) -> AfterValidator:
    def check(name: str) -> str:
        if not re.fullmatch(pattern, name):
            raise ValueError(f"must be {description}, not {name[:80]!r}")
        return name

    return AfterValidator(check)


Argument = Annotated[str, AfterValidator(_without_nul)]
Text = Annotated[Argument, AfterValidator(_not_blank)]
Name = Annotated[
    str, _shaped(r"[a-z][a-z0-9_-]{0,39}", "a short lower-case name, such as 'code-audit'")
]
PolicyId = Annotated[str, _shaped(r"[a-z0-9]+(-[a-z0-9]+)*", "kebab-case, such as 'small-commits'")]
ServerName = Annotated[str, _shaped(r"[A-Za-z0-9_-]+", "letters, digits, '-' and '_'")]
ArtifactKind = Annotated[str, _shaped(r"[a-z][a-z0-9_]*", "snake_case, such as 'test_log'")]
Variable = Annotated[
    str, _shaped(r"(?!PDX_|PITHOS_)[A-Za-z_]\w*", "a variable's name, and not one of the box's own")
]
Address = Annotated[str, _shaped(r"https?://[^\s/]+\S*", "a URL, such as 'http://127.0.0.1:8080'")]
if TYPE_CHECKING:
    HarnessKind = str
else:
    HarnessKind = Literal[*declared()]


class _Edit(Table):
    """A change to a list. Subclasses accept a plain list too, as `replace`."""

    @classmethod
    def _as_table(cls, given: Any) -> Any:
        if isinstance(given, list):
            return {"replace": given}
        if not isinstance(given, dict):
            raise ValueError('must be a list, such as ["a"], or an edit, such as {add = ["a"]}')
        return given


class ListEdit(_Edit):
    add: list[Text] = Field(default_factory=list)
    remove: list[Text] = Field(default_factory=list)
    replace: list[Text] | None = None

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, given: Any) -> Any:
        if isinstance(given, dict) and "replace" in given:
            raise ValueError("has no `replace`. Use `add` and `remove`, or give a plain list")
        return cls._as_table(given)


class ToolsetEdit(ListEdit):
    @model_validator(mode="after")
    def _known(self) -> Self:
        for name in (*self.add, *self.remove, *(self.replace or ())):
            if name not in get_args(Toolset):
                known = ", ".join(get_args(Toolset))
                raise ValueError(f"names {name[:80]!r}, which is no toolset. Choose from {known}")
        return self


class ArgvEdit(_Edit):
    add: list[Argument] = Field(default_factory=list)
    replace: list[Argument] | None = None

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, given: Any) -> Any:
        if isinstance(given, dict) and {"add", "replace"} <= given.keys():
            raise ValueError("takes `add` or `replace`, not both")
        return cls._as_table(given)


class HarnessTable(Table):
    kind: HarnessKind | None = None
    model: Text | None = None
    system_prompt_mode: Literal["append", "replace"] | None = None
    tools: ListEdit | None = None
    argv: ArgvEdit | None = None
    extra_tools: ToolsetEdit | None = None
    use: Annotated[list[Text], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _named_once(self) -> Self:
        if self.kind and self.use:
            raise ValueError(f"takes `kind` or `use`, not both. Put {self.kind!r} in the list")
        return self


class NamedHarnessTable(Table):
    kind: HarnessKind | None = None
    model: Text | None = None
    tools: list[Text] | None = None
    argv: list[Argument] | None = None
    env: dict[Variable, Argument] = Field(default_factory=dict)
    local: bool = False
    server: Address | None = None


class Selection(Table):
    policy: ListEdit | None = None
    skills: ListEdit | None = None
    mcp: ListEdit | None = None
    commands: ListEdit | None = None


class Layer(Selection):
    harness: HarnessTable = Field(default_factory=HarnessTable)
    browser: bool | None = None


class RoleTable(Layer):
    description: Text | None = None
    mode: Mode | None = None
    claims: Annotated[list[Name], Field(min_length=1)] | None = None
    enqueues: ListEdit | None = None
    prompt: Text | None = None
    max_per_scope: PositiveInt | None = None
    trunk_guard: bool | None = None
    tmux_post_create_hook: Text | None = None
    tier: Tier | None = None
    toolsets: list[Toolset] | None = None
    reads_only: bool = False
    shell: list[Text] | None = None

    @model_validator(mode="before")
    @classmethod
    def _not_the_bundles(cls, given: Any) -> Any:
        for key in ("template", "includes", "appends"):
            if isinstance(given, dict) and key in given:
                raise ValueError(
                    f"sets `{key}`, which only the bundled file may. Use a policy pack to add to "
                    "a bundled role's prompt, or `prompt` for a role of your own"
                )
        return given


class RuleTable(Selection):
    path: Text | None = None
    path_glob: Text | None = None
    scope_kind: ScopeKind | None = None
    agent: Text | None = None
    agents: dict[str, Layer] = Field(default_factory=dict)


class PolicyTable(Table):
    files: Annotated[list[Text], Field(min_length=1)]
    allow_empty: bool = False


class McpServerTable(Table):
    command: Text
    args: list[Argument] = Field(default_factory=list)
    env: dict[Text, Argument] = Field(default_factory=dict)


class CapabilityTable(Table):
    scopes: Annotated[list[ScopeKind], Field(min_length=1)]


class ModelsTable(Table):
    standard: Text | None = None
    light: Text | None = None


class AgentsFile(Layer):
    agents: dict[Name, RoleTable] = Field(default_factory=dict)
    rules: list[RuleTable] = Field(default_factory=list)
    policies: dict[PolicyId, PolicyTable] = Field(default_factory=dict)
    mcp_servers: dict[ServerName, McpServerTable] = Field(default_factory=dict)
    capabilities: dict[Name, CapabilityTable] = Field(default_factory=dict)
    models: ModelsTable = Field(default_factory=ModelsTable)
    harnesses: dict[Name, NamedHarnessTable] = Field(default_factory=dict)


class ArtifactTable(Table):
    capability: Text
    kind: ArtifactKind
    required: bool = False
    title: Text
    body: Text


class ArtifactsFile(Table):
    artifacts: list[ArtifactTable] = Field(default_factory=list)
