from pdx.cli.shared import context, picker, run_control


def command(run: run_control.RunId = None) -> None:
    """Switch your tmux client to a run's session.

    Zellij cannot be switched by command. From outside it this attaches, and from inside it names
    the keys to press.

    Example:
      pdx run show run_calm-otter
    """
    run_control.show(picker.run(context.store(), run, run_control.is_hitl, "interactive run"))
