from typing import ClassVar

from pydantic import Field

from pdx.config.section import Section, Table
from pdx.config.sections.landing import Directory


class Opening(Table):
    # Where an intake event may run the recipe. With none, it runs in the global scope.
    dirs: tuple[Directory, ...] = ()


class Recipes(Section):
    table: ClassVar[str] = "recipes"

    intake: dict[str, Opening] = Field(default_factory=dict)
