"""A recipe as JSON and as a tree, and the argument that names one."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import table
from pdx.recipes.catalogue import Entry
from pdx.recipes.model import Recipe
from pdx.views.listing import ListedTask

Name = Annotated[str, typer.Argument(metavar="NAME", help="A recipe from `pdx recipe list`.")]


class ParameterShape(TypedDict):
    description: str
    list: bool
    default: str | Sequence[str] | None


class StepShape(TypedDict):
    name: str
    capability: str
    title: str
    body: str
    after: Sequence[str]
    worktree: bool
    land: bool
    land_title: str
    for_each: str | None


class RecipeShape(TypedDict):
    name: str
    source: str
    description: str
    parameters: dict[str, ParameterShape]
    steps: list[StepShape]


class QueuedStep(ListedTask):
    waits_for: list[str]


def recipe_shape(entry: Entry, recipe: Recipe) -> RecipeShape:
    return {
        "name": entry.name,
        "source": entry.source,
        "description": recipe.description,
        "parameters": {
            name: {"description": each.description, "list": each.list, "default": each.default}
            for name, each in recipe.parameters.items()
        },
        "steps": [
            {
                "name": step.name,
                "capability": step.capability,
                "title": step.title,
                "body": step.body,
                "after": list(step.after),
                "worktree": step.worktree,
                "land": step.land,
                "land_title": step.land_title,
                "for_each": step.for_each,
            }
            for step in recipe.steps
        ],
    }


def draw(shapes: list[QueuedStep], with_ids: bool) -> None:
    ordered = list(_as_tree(shapes))
    numbers = {shape["id"]: str(number) for number, (shape, _) in enumerate(ordered, 1)}
    worktrees: dict[str, str] = {}
    rows = []
    for shape, depth in ordered:
        scope = shape["scope_id"]
        if scope.startswith("worktree:"):
            worktrees.setdefault(scope, f"worktree {len(worktrees) + 1}")
        rows.append(
            [
                shape["id"] if with_ids else numbers[shape["id"]],
                ("· " * (depth - 1) + "└ " if depth else "") + shape["capability"],
                *([] if with_ids else [", ".join(numbers.get(i, i) for i in shape["waits_for"])]),
                worktrees.get(scope) or Path(scope).name,
                shape["title"],
            ]
        )
    table.show(["task", "step", *([] if with_ids else ["after"]), "in", "title"], rows)


def _as_tree(shapes: list[QueuedStep]) -> Iterator[tuple[QueuedStep, int]]:
    """Each task with its depth, under the latest earlier task that it waits for."""
    followers: dict[str | None, list[QueuedStep]] = {None: []}
    for shape in shapes:
        parent = next((id for id in reversed(followers) if id in shape["waits_for"]), None)
        followers[parent].append(shape)
        followers[shape["id"]] = []
    pending = [(shape, 0) for shape in reversed(followers[None])]
    while pending:
        shape, depth = pending.pop()
        yield shape, depth
        pending += [(each, depth + 1) for each in reversed(followers[shape["id"]])]
