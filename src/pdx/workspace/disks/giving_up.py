"""An agent's giving up on its task, which costs the task nothing if the disk is at fault."""

import re

from pdx.domain.records import Task
from pdx.store import claims
from pdx.store.records import tasks
from pdx.store.supervision import holdups, launches
from pdx.store.transaction import Tx
from pdx.system.paths import Paths
from pdx.workspace.disks import shortages

_OF_A_DISK = re.compile(r"dis[kc]|space|quota|inode|ENOSPC", re.IGNORECASE)
_FIRST_WAIT = 1.0


def fail(tx: Tx, paths: Paths | None, run_id: str, task_id: str, token: int, reason: str) -> Task:
    launch = launches.get(tx, run_id) if _OF_A_DISK.search(reason) else None
    # Only what a look confirms, since it is a look that will let the task go on.
    why = paths and launch and shortages.seen(paths, *shortages.around(paths, launch.run.cwd))
    if not why:
        return claims.fail(tx, run_id, task_id, token, reason)
    task = claims.give_back(tx, run_id, task_id, token, why.title)
    holdups.meet(tx, why, task.id, _FIRST_WAIT, at_work=True)
    return tasks.get(tx, task.id)
