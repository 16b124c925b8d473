"""Each command's usage line, read from the real command tree, for the prompts."""

from collections.abc import Iterator, Mapping
from functools import cache

from pdx.cli.framework import tree
from pdx.cli.framework.help import usage
from pdx.cli.framework.typer_private import Command


class _Reference(Mapping[str, str]):
    """Lazy, so that a launch imports only the commands that its prompt mentions."""

    def __getitem__(self, name: str) -> str:
        if (line := _usage(name)) is None:
            raise KeyError(name)
        return line

    def __iter__(self) -> Iterator[str]:
        return (name for tool in tree.TOOLS for name, _ in tree.walk(tool))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def command_reference() -> Mapping[str, str]:
    """From a command's full name, such as "pithos task claim", to its usage line."""
    return _Reference()


@cache
def _usage(name: str) -> str | None:
    tool, *words = name.split(" ")
    command: Command | None = tree.root(tool) if tool in tree.TOOLS else None
    for word in words:
        if not isinstance(command, tree.PackageGroup):
            return None
        command = command.get_command(None, word)
    if command is None or command.hidden or isinstance(command, tree.PackageGroup):
        return None
    # An agent's environment already says which run it is.
    return usage(name, command).replace(" [--run RUN]", "")
