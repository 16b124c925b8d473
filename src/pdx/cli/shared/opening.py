"""Making a box ready, and the flags of the commands that do."""

from typing import TYPE_CHECKING, Annotated

import typer

from pdx.cli.shared import output
from pdx.domain.errors import Invalid

if TYPE_CHECKING:
    from pdx.store.db import Store

MaxAfk = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Headless runs at once. Defaults to the config, else 4."),
]
Interval = Annotated[
    float | None,
    typer.Option(
        min=0.01, metavar="S", help="The safety-net poll. Defaults to the config, else 5."
    ),
]


def overrides(max_afk: int | None, interval_seconds: float | None) -> dict[str, float]:
    given = {"max_afk": max_afk, "interval_seconds": interval_seconds}
    return {name: value for name, value in given.items() if value is not None}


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
    from pdx.cli.shared import context
    from pdx.config import data_dir
    from pdx.config.load import load
    from pdx.config.seed import seed
    from pdx.hosts import launchers
    from pdx.store.connection import require_sqlite
    from pdx.store.db import Store
    from pdx.workspace.work import scope_at

    if clean and nuke:
        raise Invalid("--clean and --nuke conflict. Give one: --nuke removes more.")
    require_sqlite()
    paths = context.paths()
    data_dir.require_usable(paths)
    if paths.lock.exists():
        from pdx.daemon.lifecycle import require_not_older

        require_not_older(paths)
    config = load(paths)
    if clean or nuke:
        from pdx.daemon.reset import reset

        reset(config, nuke, output.say)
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


def ready_store() -> "Store":
    """The box's store. On first use, the box is set up as `pdx init` would."""
    from pdx.cli.shared import context

    if not context.paths().database.exists():
        initialise()
    return context.store()
