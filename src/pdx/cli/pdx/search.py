from pdx.cli.shared import context, searching
from pdx.cli.shared.opening import ready_store

FREE_TEXT = True

command = searching.command_for("pdx", ready_store, context.paths)
