import re
from typing import Annotated, ClassVar

from pydantic import Field, PositiveFloat, field_validator

from pdx.config.section import Section, Table
from pdx.config.sections.landing import Command


class Watcher(Table):
    on: Annotated[tuple[str, ...], Field(min_length=1)]
    argv: Annotated[Command, Field(min_length=1)]
    seconds: PositiveFloat = 30

    @field_validator("on")
    @classmethod
    def _are_event_types(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for pattern in patterns:
            if not re.fullmatch(r"[a-z_]*[.*][a-z_.*]*", pattern):
                raise ValueError(
                    f'names {pattern!r}. Give an event type such as "task.failed", or a pattern '
                    'such as "task.*"'
                )
        return patterns


class Watchers(Section):
    table: ClassVar[str] = "hooks"

    watch: tuple[Watcher, ...] = ()
