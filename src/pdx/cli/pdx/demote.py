from pdx.cli.shared import output
from pdx.cli.shared.run_control import RunId, move


def command(run: RunId = None, as_json: output.Json = False) -> None:
    """Move a run out of its terminal, to finish headless.

    A new run resumes the same conversation and holds the same task. No attempt is spent.

    Example:
      pdx demote run_calm-otter
    """
    move(run, "afk", as_json)
