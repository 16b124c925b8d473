from pdx.cli.pdx.proposal._shared import Answer, Id, print_whole
from pdx.cli.shared import context, output
from pdx.curator import showing
from pdx.store.curating import proposals


def command(id: Id, as_json: output.Json = False) -> None:
    """Print a proposal's evidence, and the exact diff that approving it applies.

    Example:
      pdx proposal show amber-fox
    """
    with context.store().read() as tx:
        shown = showing.shape(tx, context.paths(), proposals.resolve(tx, id))
    if as_json:
        output.ok(**Answer(proposal=shown))
    else:
        print_whole(shown)
