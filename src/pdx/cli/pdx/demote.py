from pdx.cli import output
from pdx.cli.pdx._move import move
from pdx.cli.pdx._runs import RunId


def command(run: RunId = None, as_json: output.Json = False) -> None:
    """Move a run out of tmux, to finish headless.

    A new run resumes the same conversation and holds the same task. No attempt is spent.

    Example:
      pdx demote run_calm-otter
    """
    move(run, "afk", as_json)
