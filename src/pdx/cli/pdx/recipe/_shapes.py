"""A recipe as JSON, and the argument that names one."""

from typing import Annotated, Any

import typer

from pdx.workspace.recipes.catalogue import Entry
from pdx.workspace.recipes.model import Recipe

Name = Annotated[str, typer.Argument(metavar="NAME", help="A recipe from `pdx recipe list`.")]


def recipe_shape(entry: Entry, recipe: Recipe) -> dict[str, Any]:
    return {"name": entry.name, "source": entry.source, **recipe.model_dump(mode="json")}
