"""What a recipe file may say."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Annotated

from pydantic import Field

from pdx.config.files.toml_file import TomlFile
from pdx.config.files.toml_lines import Key
from pdx.config.section import Table
from pdx.domain.errors import ConfigError
from pdx.domain.text import nearest

ITEM = "item"
# A backslash in front keeps the braces as text.
PLACEHOLDER = re.compile(r"(\\?)\{\{\s*([\w-]+)\s*\}\}")
_SINGLE_BRACES = re.compile(r"(?<![{$])\{([\w-]+)\}")

Text = Annotated[str, Field(min_length=1)]


class Parameter(Table):
    description: str = ""
    list: bool = False
    # A parameter with no default is required.
    default: str | tuple[str, ...] | None = None


class Step(Table):
    name: Text
    capability: Text
    title: Text
    body: str = ""
    after: tuple[str, ...] = ()
    worktree: bool = False
    land: bool = False
    land_title: str = ""
    for_each: str | None = None


class Recipe(Table):
    description: str = ""
    parameters: dict[str, Parameter] = Field(default_factory=dict)
    steps: Annotated[tuple[Step, ...], Field(min_length=1)]

    def in_order(self) -> list[Step]:
        """Each step after those that it follows, and otherwise as written."""
        graph = TopologicalSorter({step.name: step.after for step in self.steps})
        graph.prepare()
        ordered: list[Step] = []
        while ready := graph.get_ready():
            ordered += [step for step in self.steps if step.name in ready]
            graph.done(*ready)
        return ordered


def parse(file: TomlFile, capabilities: list[str]) -> Recipe:
    recipe = file.validate(Recipe)
    faults = [*_parameter_faults(recipe), *_step_faults(recipe, capabilities)] or [*_cycles(recipe)]
    if faults:
        raise ConfigError("\n".join(file.error(*fault).message for fault in faults))
    return recipe


def _parameter_faults(recipe: Recipe) -> Iterator[tuple[Key, str]]:
    for name, parameter in recipe.parameters.items():
        key = ("parameters", name)
        if name == ITEM or not re.fullmatch(r"[\w-]+", name):
            yield key, f"needs another name: letters, digits, - and _, and not {ITEM!r}."
        if parameter.default is not None and parameter.list == isinstance(parameter.default, str):
            yield (*key, "default"), "must be a list when list = true, and text otherwise."


def _step_faults(recipe: Recipe, capabilities: list[str]) -> Iterator[tuple[Key, str]]:
    names = [step.name for step in recipe.steps]
    lists = [name for name, parameter in recipe.parameters.items() if parameter.list]
    for index, step in enumerate(recipe.steps):
        key = ("steps", index)
        if step.name in names[:index]:
            yield (*key, "name"), f"repeats {step.name!r}. Give each step a name of its own."
        if step.capability not in capabilities:
            hint = nearest(step.capability, capabilities)
            yield (*key, "capability"), f"is {step.capability!r}, which no role claims. {hint}"
        for other in step.after:
            if other not in names:
                yield (*key, "after"), f"names an unknown step, {other!r}. {nearest(other, names)}"
        if step.for_each is not None and step.for_each not in lists:
            yield (*key, "for_each"), "must name a parameter that has list = true."
        known = [*recipe.parameters, *([ITEM] if step.for_each else [])]
        if step.land_title and not step.land:
            yield (*key, "land_title"), "needs land = true."
        for field in ("title", "body", "land_title"):
            for fault in _placeholder_faults(getattr(step, field), known):
                yield (*key, field), fault


def _placeholder_faults(text: str, known: list[str]) -> Iterator[str]:
    for escape, name in PLACEHOLDER.findall(text):
        if not escape and name not in known:
            hint = nearest(name, known) or f"Add [parameters.{name}]."
            yield f"uses {{{{{name}}}}}, which is not a parameter. {hint}"
    for name in _SINGLE_BRACES.findall(text):
        if name in known:
            yield f"has {{{name}}}. A parameter takes two braces: {{{{{name}}}}}."


def _cycles(recipe: Recipe) -> Iterator[tuple[Key, str]]:
    try:
        recipe.in_order()
    except CycleError as error:
        cycle = error.args[1]
        index = [step.name for step in recipe.steps].index(cycle[-1])
        yield ("steps", index, "after"), f"makes a cycle: {' -> '.join(cycle)}. Remove one link."
