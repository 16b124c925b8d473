from pdx.cli.pdx.proposal._shared import Answer, Id
from pdx.cli.shared import context, output
from pdx.cli.shared.caller import require_person
from pdx.curator import deciding, showing


def command(id: Id, as_json: output.Json = False) -> None:
    """Apply a proposal's diff, so that the next runs in its repo get it.

    It is refused if its skill has changed since it was made. Only a person may run it.

    Example:
      pdx proposal approve amber-fox
    """
    require_person("approve a proposal")
    config = context.config()
    with context.store().write() as tx:
        approved = deciding.approve(tx, config, id)
        shown = showing.shape(tx, config.paths, approved)
    if as_json:
        output.ok(**Answer(proposal=shown))
        return
    elsewhere = " and elsewhere" if shown["is_shared"] else ""
    said = f"Approved {shown['id']}. The next runs in {shown['repo']}{elsewhere} get it."
    written = (f"Wrote {config.paths.user / name}" for name in approved.after)
    output.say("\n".join([said, *written, *showing.next_steps(shown)]))
