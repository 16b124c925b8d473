"""A recipe and its values, turned into the tasks to queue. No I/O."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pdx.config.sizes import Sizes, over
from pdx.domain.errors import Invalid
from pdx.domain.text import nearest, one_line
from pdx.recipes.model import ITEM, PLACEHOLDER, Parameter, Recipe, Step
from pdx.store.graph import caps

Values = Mapping[str, str | list[str]]

_LONGEST_TITLE, _LONGEST_HEADLINE = 120, 72
# Not the dot of "e.g." or of "vs.".
_SENTENCE_END = re.compile(r"\n|(?<!\b[a-z]\.[a-z])(?<!\bvs)\.(?=\s+[^\sa-z]|$)|(?<=[?!])\s")
_MOST_BYTES = Sizes().recipe_bytes


@dataclass(frozen=True)
class Planned:
    # The step's name; in a fan-out, with the item's number.
    label: str
    step: Step
    title: str
    body: str
    land_title: str
    after: list[str]


def plan(
    name: str,
    recipe: Recipe,
    values: Values,
    most_tasks: int,
    most_bytes: int = _MOST_BYTES,
    mask: Callable[[str], str] = str,
) -> list[Planned]:
    """`mask` hides secrets in titles before they are cut."""
    bound = _bind(name, recipe, values)
    sizes = [len(bound[step.for_each]) if step.for_each else 1 for step in recipe.steps]
    caps.check_recipe(name, sum(sizes), most_tasks)
    texts = {key: ", ".join(items) for key, items in bound.items()}
    if _size(recipe, bound, texts) > most_bytes:
        fix = "Give it shorter values"
        raise Invalid(over(f"The text of the recipe {name}", most_bytes, "recipe_bytes", fix))
    headlines = {key: _headline(mask(text)) for key, text in texts.items()}
    made: dict[str, list[Planned]] = {}
    for step in recipe.in_order():
        made[step.name] = []
        for index, item in enumerate(bound[step.for_each] if step.for_each else [""]):
            after = [
                earlier.label
                for other in dict.fromkeys(step.after)
                for position, earlier in enumerate(made[other])
                # Two steps over one list pair up, item by item.
                if not step.for_each or earlier.step.for_each != step.for_each or position == index
            ]
            whole = texts | {ITEM: item}
            body = _fill(step.body, whole) or _fill(step.title, whole)
            gists = headlines | {ITEM: _headline(mask(item))}
            title, land_title = _fill(step.title, gists), _fill(step.land_title, gists)
            label = f"{step.name}[{index + 1}]" if step.for_each else step.name
            short = one_line(mask(title), _LONGEST_TITLE)
            made[step.name].append(Planned(label, step, short, body, mask(land_title), after))
    return [planned for each in made.values() for planned in each]


def _headline(value: str) -> str:
    """What a title takes of a value: its first sentence, or as many words of it as fit."""
    sentence = _SENTENCE_END.split(value.strip()[: _LONGEST_TITLE * 2], maxsplit=1)[0]
    words = one_line(sentence or value)
    if len(words) <= _LONGEST_HEADLINE:
        return words
    cut = words[:_LONGEST_HEADLINE]
    return f"{cut.rpartition(' ')[0] or cut[:-1]}…"


def _size(recipe: Recipe, bound: Mapping[str, list[str]], texts: Mapping[str, str]) -> int:
    """The bytes in all its titles and bodies, worked out without building any."""
    sizes, total = {key: len(text.encode(errors="replace")) for key, text in texts.items()}, 0
    for step in recipe.steps:
        count = len(bound[step.for_each]) if step.for_each else 1
        for template in (step.title, step.body, step.land_title):
            total += count * len(template.encode(errors="replace"))
            for escape, key in PLACEHOLDER.findall(template):
                if not escape:
                    total += sizes[step.for_each or ""] if key == ITEM else count * sizes[key]
    return total


def _bind(name: str, recipe: Recipe, values: Values) -> dict[str, list[str]]:
    for key in values:
        if key not in recipe.parameters:
            hint = nearest(key[:80], list(recipe.parameters)) or "It takes none."
            raise Invalid(f"The recipe {name} has no parameter {key[:80]!r}. {hint}")
    bound = {key: _items(key, each, values.get(key)) for key, each in recipe.parameters.items()}
    if missing := [key for key, items in bound.items() if not items]:
        flags = " ".join(f"--set {key}=..." for key in missing)
        raise Invalid(f"The recipe {name} needs a value for {', '.join(missing)}. Add {flags}")
    return bound


def _items(key: str, parameter: Parameter, given: str | list[str] | None) -> list[str]:
    value = parameter.default if given is None else given
    if value is None:
        return []
    items: list[str] = list(value) if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str) for item in items):
        raise Invalid(f"The parameter {key} must be text{' or a list of text' * parameter.list}.")
    if parameter.list:
        # One value is a list written with commas or lines. Several are taken as they are.
        if isinstance(value, str):
            items = value.split("\n" if "\n" in value else ",")
        return [item.strip() for item in items if item.strip()]
    if len(items) > 1:
        raise Invalid(f"The parameter {key} takes one value, and was given {len(items)}.")
    return [item for item in items if item.strip() or parameter.default is not None]


def _fill(template: str, texts: Mapping[str, str]) -> str:
    """One pass, so a value that looks like a placeholder stays as it is."""

    def replace(found: re.Match[str]) -> str:
        return found[0][1:] if found[1] else texts[found[2]]

    return PLACEHOLDER.sub(replace, template)
