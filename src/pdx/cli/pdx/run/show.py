from pdx.cli.shared import context, picker, run_control


def command(run: run_control.RunId = None) -> None:
    """Switch your tmux client to a run's session.

    Example:
      pdx run show run_calm-otter
    """
    run_control.show(picker.run(context.store(), run, run_control.is_hitl, "run in tmux"))
