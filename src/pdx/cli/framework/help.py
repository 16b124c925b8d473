"""What a command says about itself: usage lines, `--help` and `--help-json`."""

import inspect
import textwrap
from dataclasses import dataclass
from typing import TypedDict

from typer.core import TyperArgument, TyperOption

from pdx.cli.framework import tree
from pdx.cli.framework.typer_private import Command, Context, HelpFormatter

Parameter = TyperArgument | TyperOption

# How `pdx --help` groups its commands. One that is not named here is listed under "More".
_PDX_SECTIONS = {
    "Start and stop": "open close attach demo",
    "Give work": "add tell suggestion recipe schedule monitor intake",
    "See what is going on": "status show ui task run graph search cost report",
    "Decide and steer": (
        "approvals approve deny dismiss pause resume budget promote demote gate worktree proposal"
    ),
    "Read and land changes": "diff land send-back undo",
    "Connect": "mcp discord notify service",
    "Set up and maintain": (
        "init repo role host skill doctor config daemon backup restore import export"
    ),
}

# Each stands alone after the tool's name, and `cli.main` answers it before any parsing.
TOOL_FLAGS = {
    "--version": "Print the version.",
    "--help-json": "Print every command as one JSON tree.",
    "--show-completion [SHELL]": "Print the completion script for bash, zsh or fish.",
    "--install-completion [SHELL]": "Add that script to the shell's start-up files.",
}


class CommandShape(TypedDict):
    tool: str
    name: str | None
    path: str
    # The original's other names for those two.
    command: str | None
    fullPath: str
    pathSegments: list[str]
    usage: str
    description: str
    subcommands: list["CommandShape"]


@dataclass(frozen=True)
class Doc:
    """A command's docstring, taken apart."""

    paragraphs: list[str]
    # As written, with its line breaks.
    example: str

    @property
    def summary(self) -> str:
        return self.paragraphs[0] if self.paragraphs else ""


def doc(command: Command) -> Doc:
    prose, _, example = inspect.cleandoc(command.help or "").partition("\nExample:")
    first, _, rest = example.partition("\n")
    lines = [first.strip(), textwrap.dedent(rest).strip()]
    paragraphs = [" ".join(part.split()) for part in prose.split("\n\n") if part.strip()]
    return Doc(paragraphs, "\n".join(filter(None, lines)))


def parameters(command: Command) -> list[Parameter]:
    """A command's own visible arguments, then its flags. `--data-dir` is every command's."""
    found = [
        param
        for param in command.params
        if isinstance(param, Parameter) and not param.hidden and param.expose_value
    ]
    return sorted(found, key=lambda param: isinstance(param, TyperOption))


def spelling(param: Parameter) -> str:
    """A parameter as it is typed: `TASK`, `--all`, `--scope SCOPE`, `--mode afk|hitl`."""
    if isinstance(param, TyperArgument):
        return _placeholder(param)
    names = "|".join([max(param.opts, key=len), *param.secondary_opts])
    return names if param.is_flag else f"{names} {_placeholder(param)}"


def describe(param: Parameter) -> str:
    sentences = [param.help or ""]
    if param.multiple and "repeat" not in sentences[0].lower():
        sentences.append("May be repeated.")
    default = param.default
    if param.show_default and default not in (None, "") and type(default) in (str, int, float):
        sentences.append(f"Default: {default}.")
    return " ".join(sentences).strip()


def usage(path: str, command: Command) -> str:
    return " ".join([path, *_usage_pieces(command)])


def as_json(tool: str, path: str, command: Command) -> CommandShape:
    return {
        "tool": tool,
        "name": command.name,
        "path": path,
        "command": command.name,
        "fullPath": path,
        "pathSegments": path.split(),
        "usage": usage(path, command),
        "description": " ".join(doc(command).paragraphs),
        "subcommands": [
            as_json(tool, f"{path} {name}", child) for name, child in tree.children(command).items()
        ],
    }


def write_help(command: Command, ctx: Context, page: HelpFormatter) -> None:
    path, about = path_of(ctx), doc(command)
    _write_usage(path, command, page)
    for paragraph in about.paragraphs:
        page.write_paragraph()
        page.write_text(paragraph)
    for heading, rows in (_command_rows(path, command) | _parameter_rows(ctx)).items():
        if rows:
            with page.section(heading):
                page.write_dl(rows, col_max=32)
    if about.example:
        page.write(f"\nExample:\n{textwrap.indent(about.example, '  ')}\n")
    elif isinstance(command, tree.PackageGroup):
        page.write(f"\nFor a command's flags and an example, run `{path} COMMAND --help`.\n")


def path_of(ctx: Context) -> str:
    return f"{path_of(ctx.parent)} {ctx.info_name}" if ctx.parent else ctx.info_name or ""


def _placeholder(param: Parameter) -> str:
    if choices := param.type_descriptor.choices:
        return param.metavar or "|".join(str(getattr(item, "value", item)) for item in choices)
    # The usage line adds its own brackets and dots.
    return (param.metavar or param.name.upper()).strip("[]._")


def _usage_pieces(command: Command) -> list[str]:
    if isinstance(command, tree.PackageGroup):
        return ["COMMAND"]
    return [
        (spelling(param) if param.required else f"[{spelling(param)}]")
        + ("..." if param.multiple or param.nargs == -1 else "")
        for param in parameters(command)
    ]


def _write_usage(path: str, command: Command, page: HelpFormatter) -> None:
    # A no-break space keeps each flag on one line with its value.
    pieces = " ".join(piece.replace(" ", "\xa0") for piece in _usage_pieces(command))
    lines = textwrap.wrap(
        f"Usage: {path} {pieces}",
        page.width,
        subsequent_indent=" " * 9,
        break_long_words=False,
        break_on_hyphens=False,
    )
    page.write("\n".join(lines).replace("\xa0", " ") + "\n")


def _command_rows(path: str, command: Command) -> dict[str, list[tuple[str, str]]]:
    summaries = {name: doc(child).summary for name, child in tree.children(command).items()}
    if path != "pdx":
        return {"Commands": list(summaries.items())}
    width = max(map(len, summaries), default=0)
    sections = {
        heading: [name for name in names.split() if name in summaries]
        for heading, names in _PDX_SECTIONS.items()
    }
    placed = {name for names in sections.values() for name in names}
    sections["More"] = [name for name in summaries if name not in placed]
    return {
        heading: [(name.ljust(width), summaries[name]) for name in names]
        for heading, names in sections.items()
    }


def _parameter_rows(ctx: Context) -> dict[str, list[tuple[str, str]]]:
    shown = [p for p in ctx.command.params if isinstance(p, Parameter) and not p.hidden]
    flags = [(spelling(p), describe(p)) for p in shown if isinstance(p, TyperOption)]
    return {
        "Arguments": [(spelling(p), describe(p)) for p in shown if isinstance(p, TyperArgument)],
        "Options": [
            *flags,
            *(TOOL_FLAGS.items() if ctx.parent is None else ()),
            ("-h, --help", "Show this help."),
        ],
    }
