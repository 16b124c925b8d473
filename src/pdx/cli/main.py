"""Runs one command, and turns every way that it can end into output and an exit code."""

import json
import sys

from typer._click.exceptions import ClickException, NoArgsIsHelpError

from pdx.cli import tree
from pdx.domain.errors import FsError, Invalid, PdxError
from pdx.domain.text import printable

_PITHOS_EXITS = {"VALIDATION_ERROR": 2, "NOT_FOUND": 3, "STALE_TOKEN": 4, "NO_CLAIMABLE_WORK": 5}


def run(tool: str, args: list[str]) -> int:
    try:
        return int(tree.root(tool).main(args, prog_name=tool, standalone_mode=False) or 0)
    except NoArgsIsHelpError as usage:
        print(usage.format_message())
        return 0
    except ClickException as error:
        return _refuse(tool, Invalid(error.format_message()))
    except OSError as error:
        return _refuse(tool, FsError(f"{error.strerror}: {error.filename}"))
    except PdxError as error:
        return _refuse(tool, error)


def _refuse(tool: str, error: PdxError) -> int:
    if tool == "pdx" and sys.stderr.isatty():
        print(f"pdx: {printable(error.message)}", file=sys.stderr)
    else:
        failure = {"ok": False, "error": {"code": error.code, "message": error.message}}
        print(json.dumps(failure), file=sys.stderr)
    return 2 if tool == "pdx" else _PITHOS_EXITS.get(error.code, 1)
