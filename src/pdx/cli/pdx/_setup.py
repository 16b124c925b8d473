"""Making a box ready, for `pdx init` and `pdx open`."""

from typing import Annotated

import typer

from pdx.cli import context
from pdx.domain.errors import Invalid

Clean = Annotated[
    bool,
    typer.Option("--clean", help="First remove the database and the logs. One backup is kept."),
]
Nuke = Annotated[
    bool,
    typer.Option(
        "--nuke",
        help="First empty the data dir, but for your config, backups and worktrees that hold work.",
    ),
]


def initialise(clean: bool = False, nuke: bool = False) -> None:
    """Every refusal comes before the first change."""
    from pdx.config import data_dir
    from pdx.config.load import load
    from pdx.config.seed import seed
    from pdx.hosts import launchers
    from pdx.store.db import Store
    from pdx.workspace.work import scope_at

    if clean and nuke:
        raise Invalid("--clean and --nuke conflict. Give one: --nuke removes more.")
    paths = context.paths()
    data_dir.require_usable(paths)
    config = load(paths)
    if clean or nuke:
        from pdx.cli.pdx._reset import reset

        reset(config, nuke)
    seed(paths)
    store = Store(paths.database, lambda: config.rules, create=True)
    try:
        with store.write() as tx:
            scope_at(tx, paths.user)
    finally:
        store.close()
    launchers.install(paths)
    # Only a data dir with a store keeps a last good config, so it is read once more.
    load(paths)
