"""For commands that work before the first `pdx open`."""

from pdx.cli import context
from pdx.store.db import Store


def ready_store() -> Store:
    """The box's store. On first use, the box is set up as `pdx init` would."""
    if not context.paths().database.exists():
        from pdx.cli.pdx._setup import initialise

        initialise()
    return context.store()
