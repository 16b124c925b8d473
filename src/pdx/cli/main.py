"""Runs one command, and turns every way that it can end into output and an exit code."""

import io
import os
import select
import sys
from contextlib import suppress
from typing import Literal, TextIO, TypedDict

from typer import Abort, Exit

from pdx import __version__
from pdx.cli.framework import tree
from pdx.cli.framework.typer_private import ClickException, Context, NoArgsIsHelpError
from pdx.cli.shared import output
from pdx.domain.errors import FsError, Invalid, PdxError, UserError
from pdx.domain.text import one_line, printable
from pdx.system.masking import known

# What a shell reports for a program that SIGINT or SIGPIPE ended.
INTERRUPTED, CLOSED_PIPE = 130, 141

_EXITS = {
    "pithos": {"VALIDATION_ERROR": 2, "NOT_FOUND": 3, "STALE_TOKEN": 4, "NO_CLAIMABLE_WORK": 5},
    "pandora-spawn": {"VALIDATION_ERROR": 2, "TEMPLATE_ERROR": 2},
}
# Scripts switch on codes, so these tools report ours as the ones that the original gives.
_ORIGINAL_CODES = {
    "pithos": {
        "CONFIG_ERROR": Invalid.code,
        "FS_ERROR": UserError.code,
        "PROCESS_ERROR": UserError.code,
    },
    "pandora-spawn": {"CONFIG_ERROR": Invalid.code},
}


class ErrorShape(TypedDict):
    code: str
    message: str


class Refusal(TypedDict):
    ok: Literal[False]
    error: ErrorShape


def run(tool: str, args: list[str], warden: tree.Warden | None = None) -> int:
    """A warm worker calls this again and again, so it leaves the process as it found it."""
    data_dir = os.environ.get("PDX_DATA_DIR")
    try:
        return _guarded(tool, args, warden)
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        os.environ.pop("PDX_DATA_DIR", None)
        if data_dir is not None:
            os.environ["PDX_DATA_DIR"] = data_dir


def _guarded(tool: str, args: list[str], warden: tree.Warden | None) -> int:
    sys.stdout, sys.stderr = _as_utf8(sys.stdout), _as_utf8(sys.stderr)
    try:
        try:
            return _dispatch(tool, list(args), warden)
        finally:
            _flush(sys.stdout)
    except _ReaderGone:
        return CLOSED_PIPE
    except Exception as error:
        if warden:
            warden.failed(error)
        return _refuse(tool, error)


def _dispatch(tool: str, args: list[str], warden: tree.Warden | None) -> int:
    try:
        if (code := _tool_flag(tool, args)) is not None:
            return code
        _require_text(args)
        command = tree.root(tool)
        with command.make_context(tool, list(args), obj=warden) as ctx:
            ctx.meta[tree.BEFORE] = _admit
            return int(command.invoke(ctx) or 0)
    except NoArgsIsHelpError as usage:
        print(usage.format_message())
        return 0
    except ClickException as error:
        from pdx.cli.framework.mistakes import explain

        raise explain(error, _typed(tool, args)) from None
    except Exit as done:
        return done.exit_code
    except SystemExit as done:
        if isinstance(done.code, str):
            raise UserError(done.code) from None
        return done.code or 0
    except Abort:
        return INTERRUPTED


def _admit(ctx: Context) -> None:
    from pdx.cli.framework import readers

    # Elsewhere `--run` is the run that is acted on, or made.
    path = ctx.command_path
    if path.startswith(("pdx hook", "pithos ")) and not path.startswith("pithos run "):
        ctx.with_resource(readers.acting_for(ctx.params.get("run")))
    if readers.reader() is not None:
        from pdx.cli import cloud_callers, curator_calls

        curator_calls.admit(ctx.command_path)
        cloud_callers.admit(ctx.command_path, ctx.params)


def _tool_flag(tool: str, args: list[str]) -> int | None:
    """Answer what is asked of the tool itself, not of one of its commands."""
    variable = f"_{tool}_COMPLETE".replace("-", "_").upper()
    if not args and os.environ.get(variable):
        from pdx.cli.framework import completion

        return completion.answer(tool, variable)
    match args:
        case ["--version"]:
            print(f"{tool} {__version__}")
        case ["--help-json"]:
            from pdx.cli.framework.help import as_json

            print(output.json_line(as_json(tool, tool, tree.root(tool))))
        case ["--show-completion" | "--install-completion" as flag, *shell]:
            from pdx.cli.framework import completion

            act = completion.show if flag == "--show-completion" else completion.set_up
            act(tool, variable, shell)
        case _:
            return None
    return 0


def _require_text(args: list[str]) -> None:
    """Bytes that are not UTF-8 may name a file. Anything else would be stored garbled."""
    for arg in args:
        try:
            arg.encode()
        except UnicodeEncodeError:
            looks_like_a_path = os.sep in arg and " " not in arg
            if not (looks_like_a_path or os.path.exists(arg)):
                raise


def _typed(tool: str, args: list[str]) -> Context:
    """The command that the leading words name, for a parser error that does not say."""
    ctx = Context(tree.root(tool), info_name=tool)
    for word in args:
        group = ctx.command
        if isinstance(group, tree.PackageGroup) and (member := group.get_command(ctx, word)):
            ctx = Context(member, ctx, word)
    return ctx


class _ReaderGone(Exception):
    """Whoever was reading our output has stopped, as `head` does."""


def _as_utf8(stream: TextIO | None) -> TextIO:
    if stream is None:
        return io.StringIO()
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    return stream


def _flush(stream: TextIO) -> None:
    try:
        stream.flush()
    except OSError as error:
        # Or the same bytes would fail again, with a traceback, as the interpreter exits.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        if isinstance(error, BrokenPipeError):
            raise _ReaderGone from None
        raise FsError(f"The command ran, but its output was lost: {error.strerror}.") from None


def _reader_is_gone() -> bool:
    with suppress(OSError, ValueError):
        watch = select.poll()
        watch.register(sys.stdout, select.POLLOUT)
        return any(state & (select.POLLERR | select.POLLHUP) for _, state in watch.poll(0))
    return False


def _refuse(tool: str, cause: Exception) -> int:
    if isinstance(cause, BrokenPipeError) and _reader_is_gone():
        return CLOSED_PIPE
    code, report = refusal(tool, cause)
    with suppress(OSError):
        print(report, file=sys.stderr)
    with suppress(_ReaderGone, FsError):
        _flush(sys.stderr)
    return code


def refusal(tool: str, cause: Exception) -> tuple[int, str]:
    """The exit code, and what to say on stderr."""
    error = _as_refusal(cause)
    code = _ORIGINAL_CODES.get(tool, {}).get(error.code, error.code)
    if tool == "pdx" and sys.stderr.isatty():
        report = f"pdx: {printable(known.masked(error.message))}"
    else:
        report = output.json_line(Refusal(ok=False, error={"code": code, "message": error.message}))
    if os.environ.get("PDX_DEBUG", "0") not in ("", "0"):
        from traceback import format_exception

        report = printable(known.masked("".join(format_exception(cause)))) + report
    return 2 if tool == "pdx" else _EXITS[tool].get(code, 1), report


def _as_refusal(error: Exception) -> PdxError:
    if isinstance(error, PdxError):
        return error
    if isinstance(error, UnicodeEncodeError):
        shown = one_line(error.object[max(error.start - 30, 0) : error.end + 30])
        return Invalid(f"{shown!r} is not UTF-8 text. Convert it to UTF-8, with iconv for example.")
    if isinstance(error, OSError):
        if error.filename is None and _directory_is_gone():
            return FsError("The working directory no longer exists. Change to one that does.")
        reason = error.strerror or str(error) or type(error).__name__
        return FsError(f"{reason}: {error.filename}" if error.filename else f"{reason}.")
    return PdxError(
        f"This is a bug in Pandora's Box: {type(error).__name__}: {one_line(str(error), 300)}. "
        "Run the command with PDX_DEBUG=1 to see where."
    )


def _directory_is_gone() -> bool:
    try:
        os.getcwd()
    except FileNotFoundError:
        return True
    return False
