"""Who is behind a `pdx` command: a person, or one of this box's agents."""

import os

from pdx.cli.shared import context
from pdx.domain.errors import Invalid, NotFound
from pdx.domain.records import SYSTEM_RUN, Run
from pdx.store.db import Store
from pdx.store.records import local_work, runs
from pdx.store.transaction import Tx


def linked() -> str | None:
    """The id of the confined run that calls over its link, if that is who calls."""
    return context.link.run_id if context.link else None


def is_resent() -> bool:
    """Whether an earlier sending of this call, over a link, was cut off before it committed."""
    return bool(context.link and context.link.resent)


def calling_run(tx: Tx) -> Run | None:
    """An agent stays itself when it uses `pdx`, so its role's rules and caps still hold."""
    try:
        return runs.get(tx, os.environ.get("PITHOS_RUN_ID", ""))
    except NotFound:
        return None


# The box also runs commands that are no run's, and that an agent may have edited.
_UNATTENDED = {"PDX_HOOK": "a watcher", "PDX_REPO": "a landing check or a set-up command"}


def asking_run(store: Store, what: str) -> str:
    """The run behind a command that an agent may use too, or the system run for a person."""
    with store.read() as tx:
        agent = calling_run(tx)
    if agent is None:
        require_person(what)
    return agent.id if agent else SYSTEM_RUN


def require_person(what: str) -> None:
    """Refuse a call from what the box started. `what` completes "Only a person may ...".

    The gate denies these commands too. This covers the calls that it cannot see.
    """
    if run_id := os.environ.get("PITHOS_RUN_ID"):
        raise Invalid(
            f"Only a person may {what}, and this call comes from inside {run_id} "
            "(PITHOS_RUN_ID is set). Ask them to run it in a terminal of their own."
        )
    for variable, caller in _UNATTENDED.items():
        if os.environ.get(variable):
            raise Invalid(
                f"Only a person may {what}, and this call comes from {caller} "
                f"({variable} is set). Run it in a terminal of your own."
            )


def require_readable(tx: Tx, run_id: str) -> None:
    """For a run's own files, which the store cannot withhold."""
    if tx.screen and local_work.withholds_run(tx, run_id):
        raise not_local(f"What {run_id} has read and said is local only")


def not_local(cause: str) -> Invalid:
    return Invalid(
        f"{cause}, and your harness is not marked local. Do without it, or give the person the "
        "command to run in a terminal of their own."
    )
