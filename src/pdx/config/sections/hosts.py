"""Other machines that runs and landing checks can live on."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from pdx.config.section import Section, Table
from pdx.config.sections.landing import Directory, Name, real
from pdx.domain.roles import Mode

HOST_NAME = re.compile(r"[a-z0-9]([a-z0-9_-]{0,30}[a-z0-9])?")
_OF_A_KIND = {
    "ssh": {"target", "ssh_config", "directory"},
    "kubernetes": {
        *("kubeconfig", "context", "namespace", "image", "resources", "node_selector"),
        *("secrets", "pod", "start_seconds", "abandon_seconds", "network_policy"),
    },
}


def _a_word(spelling: str) -> str:
    if spelling.startswith("-") or not spelling.isprintable() or " " in spelling:
        raise ValueError('must be what you would give ssh, such as "build" or "me@build.example"')
    return spelling


def _printable(spelling: str) -> str:
    if not spelling.isprintable():
        raise ValueError("cannot hold a line break or a control character")
    return spelling


def _a_variable(spelling: str) -> str:
    # It is never quoted back, since it may hold a value.
    if not re.fullmatch(r"[A-Za-z_]\w*", spelling, re.ASCII):
        raise ValueError('must be the name of a variable, such as "MY_API_KEY"')
    return spelling


def _a_value(spelling: str) -> str:
    if "\0" in spelling:
        raise ValueError("cannot hold a NUL character")
    return spelling


Variable = Annotated[str, AfterValidator(_a_variable)]
Line = Annotated[Name, AfterValidator(_printable)]
Folder = Annotated[Directory, AfterValidator(_printable)]


class Resources(Table):
    requests: dict[Name, str | int | float] = Field(default_factory=dict)
    limits: dict[Name, str | int | float] = Field(default_factory=dict)


class HostSettings(Table):
    kind: Literal["ssh", "kubernetes"]
    roles: tuple[Name, ...] | None = None
    repos: tuple[Directory, ...] | None = None
    slots: PositiveInt = 4
    pdx: Line = "pdx"
    path: tuple[Folder, ...] = ()
    env: dict[Variable, Annotated[str, AfterValidator(_a_value)]] = Field(default_factory=dict)
    variables: tuple[Variable, ...] = ()
    silence_seconds: Annotated[float, Field(ge=1)] = 60
    lost_seconds: PositiveFloat = 900

    target: Annotated[Name, AfterValidator(_a_word)] | None = None
    ssh_config: Folder | None = None
    directory: Folder = "~/.cache/pdx"

    kubeconfig: Folder | None = None
    context: Line | None = None
    namespace: Line | None = None
    image: Line | None = None
    resources: Resources = Field(default_factory=Resources)
    node_selector: dict[Name, str] = Field(default_factory=dict)
    secrets: tuple[Line, ...] = ()
    pod: dict[str, Any] = Field(default_factory=dict)
    start_seconds: PositiveFloat = 300
    abandon_seconds: PositiveFloat = 86400
    network_policy: bool = False

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        for kind, keys in _OF_A_KIND.items():
            if kind != self.kind and (wrong := sorted(keys & self.model_fields_set)):
                raise ValueError(f'has {wrong[0]}, which only a host of kind = "{kind}" takes')
        if self.kind == "kubernetes" and not self.image:
            raise ValueError('needs an image for its pods. Add: image = "NAME:TAG"')
        # Once kubectl was turned elsewhere, live pods would seem deleted, and new ones go there.
        for key in ("context", "namespace"):
            if self.kind == "kubernetes" and not getattr(self, key):
                raise ValueError(
                    f"needs a {key}, since kubectl's current one can change under its pods. "
                    f'See `kubectl config get-contexts`, and add: {key} = "NAME"'
                )
        return self

    def takes(self, role: str, mode: Mode, repo: Path | None) -> bool:
        """For Hope, who stays with the box, it means her checks."""
        if mode == "hitl" and self.kind == "kubernetes":
            return False
        if not (mode == "afk" if self.roles is None else role in self.roles):
            return False
        if self.repos is None:
            return True
        return bool(repo) and any(real(str(repo)).is_relative_to(real(it)) for it in self.repos)


class Hosts(Section):
    table: ClassVar[str] = "hosts"

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, HostSettings] = Field(init=False)

    @property
    def named(self) -> dict[str, HostSettings]:
        """In the order of the file, which is the order of preference."""
        return self.__pydantic_extra__
