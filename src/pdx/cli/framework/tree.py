"""The command tree is the package tree, loaded only as far as a call needs.

A package is a group, and its docstring is its help. A module is a command: its function
`command` is a typer command, named after the module. A trailing `_` is dropped from the name,
and a leading one marks a helper. `HIDDEN = True` keeps a command out of help. With
`FREE_TEXT = True`, a word that starts with a dash and is none of its flags is an argument.
"""

import os
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from itertools import islice
from typing import Annotated, Any, Protocol

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from pdx.cli.framework.plain_values import prefer_plain_values
from pdx.cli.framework.typer_private import Command, Context, HelpFormatter, Parameter
from pdx.domain.errors import Invalid
from pdx.system.files import absolute

TOOLS = {"pdx": "pdx.cli.pdx", "pithos": "pdx.cli.pithos", "pandora-spawn": "pdx.cli.spawn"}
# In a context's `meta`: what to call with each command's context, just before the command runs.
BEFORE = "pdx.before"
_SETTINGS = {"help_option_names": ["-h", "--help"]}
_ON, _OFF = ("true", "1", "y", "yes", "on"), ("false", "0", "n", "no", "off")


class Warden(Protocol):
    """Stands between a caller who is not trusted and the commands. It is the context's `obj`."""

    def admit(self, ctx: Context) -> None:
        """Raise, or else leave `ctx.params` safe to run with."""

    def failed(self, error: Exception) -> None: ...


class _Ours(Command):
    def get_params(self, ctx: Context) -> list[Parameter]:
        params = super().get_params(ctx)
        for param in params:
            prefer_plain_values(param)
        return params

    def format_help(self, ctx: Context, formatter: HelpFormatter) -> None:
        from pdx.cli.framework.help import write_help

        write_help(self, ctx, formatter)


class Leaf(_Ours, TyperCommand):
    def parse_args(self, ctx: Context, args: list[str]) -> list[str]:
        if any(arg.startswith("--") and "=" in arg for arg in args):
            args = list(self._without_switch_values(ctx, args))
        flags = [arg.partition("=")[0] for arg in args if arg.startswith("--")]
        if len(set(flags)) < len(flags) and not ctx.resilient_parsing:
            *_, given = self.make_parser(ctx).parse_args(list(args))
            for param in given:
                # Beside `--after`, which adds up, keeping only the last would lose a link unseen.
                if param.metavar == "TASK" and not param.multiple and given.count(param) > 1:
                    raise Invalid(f"{param.opts[0]} takes one task, so give it only once.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Context) -> Any:
        if ctx.obj:
            ctx.obj.admit(ctx)
        if before := ctx.meta.get(BEFORE):
            before(ctx)
        return super().invoke(ctx)

    def takes_value(self, ctx: Context) -> dict[str, bool]:
        options = [param for param in self.get_params(ctx) if isinstance(param, TyperOption)]
        return {name: not option.is_flag for option in options for name in option.opts}

    def _without_switch_values(self, ctx: Context, args: list[str]) -> Iterator[str]:
        """The original reads `--all=true` as `--all`, and `--all=false` as nothing."""
        takes_value, remaining = self.takes_value(ctx), iter(args)
        for arg in remaining:
            name, _, value = arg.partition("=")
            if takes_value.get(name) is False and value in _ON + _OFF:
                yield from [name] * (value in _ON)
                continue
            yield arg
            if arg == "--" or takes_value.get(arg):
                yield from islice(remaining, None if arg == "--" else 1)


class FreeTextLeaf(Leaf):
    def parse_args(self, ctx: Context, args: list[str]) -> list[str]:
        takes_value = self.takes_value(ctx)
        flags: list[str] = []
        text: list[str] = []
        remaining = iter(args)
        for arg in remaining:
            if arg == "--":
                text += remaining
            elif arg.partition("=")[0] not in takes_value:
                text.append(arg)
            elif not takes_value.get(arg):
                flags.append(arg)
            elif (value := next(remaining, None)) is None:
                # The parser says which flag lacks its value.
                return super().parse_args(ctx, [arg])
            else:
                flags += [arg, value]
        return super().parse_args(ctx, [*flags, "--", *text])


class PackageGroup(_Ours, TyperGroup):
    def __init__(self, name: str, package: str) -> None:
        module = import_module(package)
        super().__init__(
            name=name,
            help=module.__doc__,
            no_args_is_help=True,
            rich_markup_mode=None,
            context_settings=_SETTINGS,
        )
        stems = _stems(module.__path__[0])
        self.members = {name: f"{package}.{stem}" for name, stem in stems.items()}

    def list_commands(self, ctx: Context | None) -> list[str]:
        return list(self.members)

    def get_command(self, ctx: Context | None, cmd_name: str) -> Command | None:
        module = self.members.get(cmd_name)
        return _load(cmd_name, module) if module else None

    def resolve_command(
        self, ctx: Context, args: list[str]
    ) -> tuple[str | None, Command | None, list[str]]:
        if args[0] not in self.members and not ctx.resilient_parsing:
            from pdx.cli.framework.mistakes import unknown_command

            raise unknown_command(ctx, args[0])
        return super().resolve_command(ctx, args)


def root(tool: str) -> Command:
    return _load(tool, TOOLS[tool])


def children(command: Command) -> dict[str, Command]:
    """A group's visible members, by name. A command has none."""
    members = command.members if isinstance(command, PackageGroup) else {}
    loaded = {name: _load(name, module) for name, module in members.items()}
    return {name: member for name, member in loaded.items() if not member.hidden}


def walk(tool: str) -> Iterator[tuple[str, Command]]:
    """Every visible command of a tool, with its path, such as `pithos task claim`."""
    pending = [(tool, root(tool))]
    while pending:
        path, command = pending.pop()
        if not isinstance(command, PackageGroup):
            yield path, command
        pending += [(f"{path} {name}", child) for name, child in children(command).items()][::-1]


def names(tool: str) -> list[str]:
    """The path of every group and command of a tool, found without importing any."""
    found = [(tool, import_module(TOOLS[tool]).__path__[0])]
    for path, place in found:
        if os.path.isdir(place):
            found += [(f"{path} {name}", f"{place}/{stem}") for name, stem in _stems(place).items()]
    return [path for path, _ in found]


def named(pithos: str = "", pdx: str = "") -> frozenset[str]:
    """The paths of commands, from each tool's names with commas between them."""
    listed = [(tool, given) for tool, given in (("pithos", pithos), ("pdx", pdx)) if given]
    return frozenset(f"{tool} {it.strip()}" for tool, given in listed for it in given.split(","))


def _stems(package_dir: str) -> dict[str, str]:
    """From the name of each command in a package, to its module's."""
    stems = [entry.removesuffix(".py") for entry in sorted(os.listdir(package_dir))]
    return {
        stem.removesuffix("_").replace("_", "-"): stem
        for stem in stems
        if stem.isidentifier() and not stem.startswith("_")
    }


def _use_data_dir(ctx: typer.Context, value: str | None) -> None:
    # The environment is the one place that says which box, for this call and what it starts.
    # A caller who has a warden has no choice of box.
    if value is None or ctx.obj:
        return
    if not value:
        raise typer.BadParameter("it is empty. Name a directory, or drop the flag.")
    os.environ["PDX_DATA_DIR"] = str(absolute(value))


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


def _command(name: str, function: Any, hidden: bool = False, free_text: bool = False) -> Command:
    app = typer.Typer(add_completion=False, rich_markup_mode=None, context_settings=_SETTINGS)
    app.command(name, cls=FreeTextLeaf if free_text else Leaf, hidden=hidden)(function)
    return typer.main.get_command(app)


@cache
def _load(name: str, module_name: str) -> Command:
    module = import_module(module_name)
    command = (
        PackageGroup(name, module_name)
        if hasattr(module, "__path__")
        else _command(
            name,
            module.command,
            getattr(module, "HIDDEN", False),
            getattr(module, "FREE_TEXT", False),
        )
    )
    if module_name.startswith(TOOLS["pdx"]):
        command.params.extend(_shared_flags())
    return command


@cache
def _shared_flags() -> list[Any]:
    return _command("shared", _data_dir_flag).params
