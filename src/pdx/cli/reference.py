"""Each command's usage line, read from the real command tree, for the prompts."""

from collections.abc import Iterator, Mapping
from functools import cache

from typer._click import Command
from typer.core import TyperArgument, TyperOption

from pdx.cli import tree

# An agent's environment already says which box and which run.
_IMPLIED = ("--data-dir", "--run")


class _Reference(Mapping[str, str]):
    """Lazy, so that a launch imports only the commands that its prompt mentions."""

    def __getitem__(self, name: str) -> str:
        if (line := _usage(name)) is None:
            raise KeyError(name)
        return line

    def __iter__(self) -> Iterator[str]:
        for tool in tree.TOOLS:
            yield from _names(tool)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def command_reference() -> Mapping[str, str]:
    """From a command's full name, such as "pithos task claim", to its usage line."""
    return _Reference()


def _find(name: str) -> Command | None:
    tool, *words = name.split(" ")
    command = tree.root(tool) if tool in tree.TOOLS else None
    for word in words:
        if not isinstance(command, tree.PackageGroup):
            return None
        command = command.get_command(None, word)
    return None if command is None or command.hidden else command


def _names(name: str) -> Iterator[str]:
    command = _find(name)
    if isinstance(command, tree.PackageGroup):
        for word in command.list_commands(None):
            yield from _names(f"{name} {word}")
    elif command:
        yield name


@cache
def _usage(name: str) -> str | None:
    command = _find(name)
    if command is None or isinstance(command, tree.PackageGroup):
        return None
    arguments = [_word(p) for p in command.params if isinstance(p, TyperArgument)]
    options = [
        _word(p)
        for p in command.params
        if isinstance(p, TyperOption) and not p.hidden and (p.required or p.opts[0] not in _IMPLIED)
    ]
    return " ".join([name, *arguments, *options])


def _word(parameter: TyperArgument | TyperOption) -> str:
    choices = "|".join(map(str, getattr(parameter.type, "choices", ())))
    word = choices or parameter.metavar or str(parameter.name).rstrip("_").upper()
    if isinstance(parameter, TyperOption):
        word = parameter.opts[0] if parameter.is_flag else f"{parameter.opts[0]} {word}"
    if not parameter.required:
        word = f"[{word.strip('[]')}]"
    return f"{word}..." if parameter.multiple or parameter.nargs == -1 else word
