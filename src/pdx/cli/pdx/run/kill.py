from pdx.cli.shared import context, output, picker, run_control


def command(
    reason: run_control.Reason, run: run_control.RunId = None, as_json: output.Json = False
) -> None:
    """End a run and all its processes.

    If it holds a task, the task fails and a Repair Alert is raised.

    Example:
      pdx run kill run_calm-otter --reason "Stuck in a loop."
    """
    run_control.kill(picker.run(context.store(), run, lambda _: True), reason, as_json)
