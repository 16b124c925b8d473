from typing import TypedDict

from pdx.cli.shared import context, output, table
from pdx.cli.shared.recipes import RecipeShape, recipe_shape
from pdx.domain.errors import ConfigError
from pdx.recipes import catalogue


class Unusable(TypedDict):
    name: str
    source: str
    error: str


class Answer(TypedDict):
    recipes: list[RecipeShape | Unusable]


def command(as_json: output.Json = False) -> None:
    """List the recipes, bundled and your own.

    Example:
      pdx recipe list
    """
    config = context.config()
    shapes: list[RecipeShape | Unusable] = []
    rows = []
    for name, entry in catalogue.entries(config).items():
        try:
            recipe = entry.read(config)
        except ConfigError as error:
            shapes.append({"name": name, "source": entry.source, "error": error.message})
            rows.append([name, "", f"Cannot be used. To see why: pdx recipe show {name}"])
        else:
            shapes.append(recipe_shape(entry, recipe))
            rows.append([name, ", ".join(recipe.parameters), recipe.description])
    if as_json:
        output.ok(**Answer(recipes=shapes))
    else:
        table.show(["recipe", "parameters", "description"], rows)
