"""A mistyped command line, turned into a message that names the fix."""

from difflib import get_close_matches

from pdx.cli.framework import tree
from pdx.cli.framework.help import TOOL_FLAGS, Parameter, describe, path_of, spelling, usage
from pdx.cli.framework.typer_private import (
    ClickException,
    Context,
    MissingParameter,
    NoSuchOption,
    UsageError,
)
from pdx.domain.errors import Invalid
from pdx.domain.text import one_line


def unknown_command(ctx: Context, word: str) -> Invalid:
    path = path_of(ctx)
    problem = f"`{path}` has no command {one_line(word, 60)!r}."
    if close := _meant(path, word):
        return Invalid(f"{problem} Did you mean {' or '.join(f'`{one}`' for one in close)}?")
    return Invalid(f"{problem} Choose from: {', '.join(tree.children(ctx.command))}.")


def explain(error: ClickException, typed: Context | None) -> Invalid:
    ctx = (error.ctx if isinstance(error, UsageError) else None) or typed
    problem = one_line(error.format_message(), 300).rstrip(".")
    if ctx is None:
        return Invalid(f"{problem}.")
    path = path_of(ctx)
    if isinstance(error, NoSuchOption):
        problem = _unknown_flag(ctx, one_line(error.option_name, 60))
    elif isinstance(error, MissingParameter) and isinstance(error.param, Parameter):
        problem = f"`{path}` needs {spelling(error.param)}. {describe(error.param)}".strip()
    elif problem.startswith("Got unexpected extra"):
        problem += ". Quote a value that has spaces in it"
    stop = "" if problem.endswith((".", "?")) else "."
    if isinstance(ctx.command, tree.PackageGroup):
        return Invalid(f"{problem}{stop} See `{path} --help`.")
    return Invalid(f"{problem}{stop} Usage: {usage(path, ctx.command)}")


def _unknown_flag(ctx: Context, flag: str) -> str:
    alone = [] if ctx.parent else [name.split()[0] for name in TOOL_FLAGS]
    if flag in alone:
        return f"{flag} stands alone: run `{path_of(ctx)} {flag}`."
    known = [name for param in ctx.command.get_params(ctx) for name in param.opts if name[0] == "-"]
    close = get_close_matches(flag, known + alone, n=1, cutoff=0.7)
    return f"`{path_of(ctx)}` has no flag {flag}." + (f" Did you mean {close[0]}?" if close else "")


def _meant(path: str, word: str) -> list[str]:
    """That very name in a deeper group or in the other tool, or else the nearest spelling."""
    tool, *groups = path.split()
    below = [name.removeprefix(f"{path} ") for name in tree.names(tool) if f"{path} " in name]
    deeper = [f"{path} {name}" for name in below if name.endswith(f" {word}")]
    others = {other: " ".join([other, *groups, word]) for other in ("pdx", "pithos")}
    elsewhere = [name for other, name in others.items() if name in tree.names(other)]
    close = get_close_matches(word, [name for name in below if " " not in name], n=1)
    return deeper[:3] or elsewhere or [f"{path} {name}" for name in close]
