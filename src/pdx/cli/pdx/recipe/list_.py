from pdx.cli import context, output
from pdx.cli.pdx import _table
from pdx.cli.pdx.recipe._shapes import recipe_shape
from pdx.domain.errors import ConfigError
from pdx.workspace.recipes import catalogue


def command(as_json: output.Json = False) -> None:
    """List the recipes, bundled and your own.

    Example:
      pdx recipe list
    """
    config = context.config()
    shapes, rows = [], []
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
        output.ok(recipes=shapes)
    else:
        _table.show(["recipe", "parameters", "description"], rows)
