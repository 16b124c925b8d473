"""A recipe as JSON and as a tree, and the argument that names one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from pdx.cli.shared import table
from pdx.recipes.catalogue import Entry
from pdx.recipes.model import Recipe

Name = Annotated[str, typer.Argument(metavar="NAME", help="A recipe from `pdx recipe list`.")]


def recipe_shape(entry: Entry, recipe: Recipe) -> dict[str, Any]:
    return {"name": entry.name, "source": entry.source, **recipe.model_dump(mode="json")}


Shape = dict[str, Any]


def draw(shapes: list[Shape], with_ids: bool) -> None:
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


def _as_tree(shapes: list[Shape]) -> Iterator[tuple[Shape, int]]:
    """Each task with its depth, under the latest earlier task that it waits for."""
    followers: dict[str | None, list[Shape]] = {None: []}
    for shape in shapes:
        parent = next((id for id in reversed(followers) if id in shape["waits_for"]), None)
        followers[parent].append(shape)
        followers[shape["id"]] = []
    pending = [(shape, 0) for shape in reversed(followers[None])]
    while pending:
        shape, depth = pending.pop()
        yield shape, depth
        pending += [(each, depth + 1) for each in reversed(followers[shape["id"]])]
