import textwrap
from typing import TypedDict

from pdx.cli.shared import context, output
from pdx.cli.shared.recipes import Name, RecipeShape, recipe_shape
from pdx.recipes import catalogue
from pdx.recipes.model import Parameter, Step


class Answer(TypedDict):
    recipe: RecipeShape


def command(name: Name, as_json: output.Json = False) -> None:
    """Show a recipe's parameters and steps, or what is wrong with it.

    Example:
      pdx recipe show feature
    """
    config = context.config()
    entry = catalogue.find(config, name)
    recipe = entry.read(config)
    if as_json:
        output.ok(**Answer(recipe=recipe_shape(entry, recipe)))
        return
    parameters = "\n".join(_parameter(key, each) for key, each in recipe.parameters.items())
    blocks = [
        f"# {name} ({entry.source})",
        recipe.description,
        parameters and f"## Parameters\n\n{parameters}",
        "## Steps",
        *map(_step, recipe.in_order()),
    ]
    output.markdown("\n\n".join(filter(None, blocks)))


def _parameter(name: str, parameter: Parameter) -> str:
    default = parameter.default
    shown = ", ".join(default) if isinstance(default, tuple) else default
    need = "required" if default is None else f"default: {shown}"
    return f"- {name} ({'a list, ' * parameter.list}{need}) {parameter.description}".rstrip()


def _step(step: Step) -> str:
    traits = [
        step.capability,
        step.for_each and f"for each of {step.for_each}",
        step.after and f"after {' and '.join(step.after)}",
        step.worktree and "in a new worktree",
        step.land and "then lands",
    ]
    heading = f"- {step.name} ({', '.join(str(trait) for trait in traits if trait)}): {step.title}"
    return f"{heading}\n\n{textwrap.indent(step.body.strip(), '    ')}".rstrip()
