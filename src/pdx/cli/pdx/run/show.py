from pdx.cli import context
from pdx.cli.pdx import _pick, _runs


def command(run: _runs.RunId = None) -> None:
    """Switch your tmux client to a run's session.

    Example:
      pdx run show run_calm-otter
    """
    _runs.show(_pick.run(context.store(), run, _runs.is_hitl, "run in tmux"))
