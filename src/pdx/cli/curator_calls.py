"""Which commands the curator may run. Any other is refused, on a harness with no gate too."""

from contextlib import suppress

from pdx.cli.framework import readers
from pdx.cli.framework.tree import named
from pdx.cli.shared import context
from pdx.domain.errors import ConfigError, Invalid, NotFound
from pdx.domain.roles import CURATOR
from pdx.store.records import runs

HERS = named(
    pithos="""propose, inbox, search, zoom, graph inspect, run inspect, task claim, task heartbeat,
        task inspect, task complete, task fail, task artifact add, task artifact list,
        task artifact show""",
    pdx="""hook, show, search, diff, run transcript, skill list, skill show, proposal list,
        proposal show""",
)


def admit(command: str) -> None:
    if command not in HERS and _is_hers(command.partition(" ")[0]):
        raise Invalid(
            f"The curator only reads and proposes, so she cannot run `{command}`. Use "
            "`pithos propose`, or say it in the report that completes the task."
        )


def _is_hers(tool: str) -> bool:
    # The command itself says what is wrong with its config or its run, if it needs them.
    with suppress(ConfigError, NotFound):
        if context.rules_of(tool).has_curator:
            with (context.store() if tool == "pdx" else context.pithos_store()).read() as tx:
                return runs.get(tx, readers.reader() or "").agent == CURATOR
    return False
