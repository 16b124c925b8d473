from pdx.cli import context, output
from pdx.cli.pdx import _pick, _runs


def command(reason: _runs.Reason, run: _runs.RunId = None, as_json: output.Json = False) -> None:
    """End a run and all its processes.

    If it holds a task, the task fails and a Repair Alert is raised.

    Example:
      pdx run kill run_calm-otter --reason "Stuck in a loop."
    """
    _runs.kill(_pick.run(context.store(), run, lambda _: True), reason, as_json)
