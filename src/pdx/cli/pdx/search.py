from pdx.cli import context, searching
from pdx.cli.pdx._ready import ready_store

FREE_TEXT = True

command = searching.command_for("pdx", ready_store, context.paths)
