"""The command tree is the package tree, loaded only as far as a call needs.

A package is a group, and its docstring is its help. A module is a command: its function
`command` is a typer command, named after the module. A trailing `_` is dropped from the name,
and a leading one marks a helper. `HIDDEN = True` keeps a command out of help.
"""

import os
from functools import cache
from importlib import import_module
from typing import Annotated, Any

import typer
from typer._click import Command, Context
from typer.core import TyperGroup

TOOLS = {"pdx": "pdx.cli.pdx", "pithos": "pdx.cli.pithos", "pandora-spawn": "pdx.cli.spawn"}
_SETTINGS = {"help_option_names": ["-h", "--help"]}


class PackageGroup(TyperGroup):
    def __init__(self, name: str, package: str) -> None:
        module = import_module(package)
        super().__init__(
            name=name,
            help=module.__doc__,
            no_args_is_help=True,
            rich_markup_mode=None,
            context_settings=_SETTINGS,
        )
        stems = [entry.removesuffix(".py") for entry in sorted(os.listdir(module.__path__[0]))]
        self.members = {
            stem.removesuffix("_").replace("_", "-"): f"{package}.{stem}"
            for stem in stems
            if stem.isidentifier() and not stem.startswith("_")
        }

    def list_commands(self, ctx: Context | None) -> list[str]:
        return list(self.members)

    def get_command(self, ctx: Context | None, cmd_name: str) -> Command | None:
        module = self.members.get(cmd_name)
        return _load(cmd_name, module) if module else None


def _use_data_dir(value: str | None) -> None:
    # The environment is the one place that says which box, for this call and what it starts.
    if value is not None:
        os.environ["PDX_DATA_DIR"] = os.path.abspath(os.path.expanduser(value))


def _data_dir_flag(
    data_dir: Annotated[
        str | None,
        typer.Option(
            metavar="DIR",
            help="The box's data dir. Defaults to PDX_DATA_DIR, then ~/.pdx.",
            callback=_use_data_dir,
            expose_value=False,
            is_eager=True,
        ),
    ] = None,
) -> None: ...


def _command(name: str, function: Any, hidden: bool = False) -> Command:
    app = typer.Typer(add_completion=False, rich_markup_mode=None, context_settings=_SETTINGS)
    app.command(name, hidden=hidden)(function)
    return typer.main.get_command(app)


@cache
def _load(name: str, module_name: str) -> Command:
    module = import_module(module_name)
    command = (
        PackageGroup(name, module_name)
        if hasattr(module, "__path__")
        else _command(name, module.command, getattr(module, "HIDDEN", False))
    )
    if module_name.startswith(TOOLS["pdx"]):
        command.params.extend(_shared_flags())
    return command


@cache
def _shared_flags() -> list[Any]:
    return _command("shared", _data_dir_flag).params


def root(tool: str) -> Command:
    return _load(tool, TOOLS[tool])
