from pdx.cli.shared import context, searching

FREE_TEXT = True

command = searching.command_for("pithos", context.pithos_store, context.pithos_box)
