from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from pdx.config.section import Section, Table
from pdx.domain.gate_rules import ASKS, HARD
from pdx.domain.text import nearest

Text = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]


class GateRule(Table):
    """Applies to whatever fits every key that it gives."""

    decision: Literal["allow", "ask", "deny"]
    command: Text | None = None
    tool: Text | None = None
    read: Text | None = None
    write: Text | None = None
    rule: Text | None = None
    roles: tuple[Text, ...] = ()
    scopes: tuple[Text, ...] = ()
    reason: str = ""
    host: Text | None = None

    @field_validator("rule")
    @classmethod
    def _is_open_to_change(cls, rule: str | None) -> str | None:
        if rule in HARD:
            raise ValueError(f"names {rule!r}, which is always denied. No rule can change it")
        if rule and rule not in ASKS:
            hint = nearest(rule, list(ASKS)).rstrip(".")
            raise ValueError(f"names {rule!r}, which is not a built-in rule. {hint}")
        return rule

    @field_validator("host")
    @classmethod
    def _is_a_host(cls, host: str | None) -> str | None:
        if host and ("/" in host or host.endswith((":80", ":443"))):
            raise ValueError(
                f'names {host!r}. Give a host with no scheme or path, such as "*.example.com", '
                "and a port only if it is not 80 or 443"
            )
        return host

    @field_validator("scopes")
    @classmethod
    def _are_scopes(cls, scopes: tuple[str, ...]) -> tuple[str, ...]:
        for scope in scopes:
            if scope != "global" and not scope.startswith(("/", "~/", "repo:", "worktree:")):
                raise ValueError(
                    f'names {scope!r}. Give "global", a scope id, or a path from / or ~/'
                )
        return scopes

    @model_validator(mode="after")
    def _matches_something(self) -> Self:
        if not (self.command or self.tool or self.read or self.write or self.rule or self.host):
            raise ValueError("needs at least one of command, tool, read, write, host and rule")
        if self.read and self.write:
            raise ValueError("has both read and write. Make a rule for each")
        return self


class Gate(Section):
    table: ClassVar[str] = "gate"

    approval_seconds: PositiveFloat = 1800
    rules: tuple[GateRule, ...] = ()
