"""Who is behind a `pdx` command: a person, or one of this box's agents."""

import os

from pdx.domain.errors import NotFound
from pdx.domain.records import Run
from pdx.store import runs
from pdx.store.db import Tx


def calling_run(tx: Tx) -> Run | None:
    """An agent stays itself when it uses `pdx`, so its role's rules and caps still hold."""
    try:
        return runs.get(tx, os.environ.get("PITHOS_RUN_ID", ""))
    except NotFound:
        return None
