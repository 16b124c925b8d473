from pdx.cli import output
from pdx.cli.pdx._move import move
from pdx.cli.pdx._runs import RunId


def command(run: RunId = None, as_json: output.Json = False) -> None:
    """Move a headless run into tmux, to step in.

    A new run resumes the same conversation and holds the same task. No attempt is spent.

    Example:
      pdx promote run_calm-otter
    """
    move(run, "hitl", as_json)
