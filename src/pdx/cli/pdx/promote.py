from pdx.cli.shared import output
from pdx.cli.shared.run_control import RunId, move


def command(run: RunId = None, as_json: output.Json = False) -> None:
    """Move a headless run into a terminal, to step in.

    A new run resumes the same conversation and holds the same task. No attempt is spent.

    Example:
      pdx promote run_calm-otter
    """
    move(run, "hitl", as_json)
