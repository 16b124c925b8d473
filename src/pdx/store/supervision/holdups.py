"""Tasks that wait for a passing condition. One cause is one pause and one alert.

The pause says when to look again. It stays until a task has got past the cause, so that a try
which fails raises no second alert.
"""

from pathlib import Path

from pdx.domain.errors import ProcessError
from pdx.domain.launches import backoff
from pdx.domain.records import HELD
from pdx.domain.text import one_line, printable
from pdx.store.graph import alerts
from pdx.store.records import tasks
from pdx.store.supervision import pauses
from pdx.store.transaction import Tx

ALERT = "holdup"
_PREFIX = "holdup:"
# A try may run a set-up or a check, so tries spread out. A look at a disk costs nothing.
_SLOWEST_TRY = 300.0
_LOOK_FACTOR = 5


class Holdup(ProcessError):
    """No task is at fault, so each waits until the cause has gone.

    It raises no alert in its first `quiet_tries`, for a cause that something else may tell of.
    """

    def __init__(
        self, cause: str, title: str, detail: str, place: Path | None = None, quiet_tries: float = 0
    ) -> None:
        super().__init__(f"{title}. {detail}")
        self.key = key(cause)
        self.title = one_line(title, 200)
        self.place, self.quiet_tries = place, quiet_tries


def key(cause: str) -> str:
    return _PREFIX + cause


def host_cause(host: str) -> str:
    """Of landings whose check cannot run there."""
    return f"host:{host}"


def meet(tx: Tx, why: Holdup, task_id: str, first_wait: float, at_work: bool = False) -> None:
    """Park a queued task until the cause has gone."""
    task = tasks.get(tx, task_id)
    if task.status != "queued" or task.parked:
        return
    if (pause := pauses.get(tx, why.key)) is None:
        until = tx.now + first_wait
        pauses.pause(tx, why.key, why.title, until, failures=1, alert_key=why.key)
    tries = pause.failures if pause else 1
    if (pause is None or why.quiet_tries) and tries > why.quiet_tries:
        body = (
            f"{printable(why.message)}\n\nThe work that needs this waits, and goes on by itself "
            "once it is put right. Nothing was cancelled and no attempt was spent, so replay "
            "nothing.\nTo try again at once, run: pdx resume"
        )
        alerts.raise_alert(tx, ALERT, why.title, body, key=why.key)
    tx.run(
        "REPLACE INTO holdups (task_id, key, title, place, at_work) VALUES (?, ?, ?, ?, ?)",
        (task_id, why.key, why.title, why.place and str(why.place), at_work),
    )
    tasks.park(tx, task_id, why.title)


def parked(tx: Tx, key: str) -> list[str]:
    sql = "SELECT id FROM holdups h JOIN tasks t ON id = task_id WHERE key = ? AND parked = h.title"
    return [row[0] for row in tx.all(sql, (key,))]


def due(tx: Tx) -> list[str]:
    """Those whose pause has run out, or has been lifted by a person."""
    keys = [row[0] for row in tx.all("SELECT DISTINCT key FROM holdups")]
    keys += [row[0] for row in tx.all("SELECT key FROM pauses WHERE key GLOB 'holdup:*'")]
    found = {key: pauses.get(tx, key) for key in keys}
    return [key for key, pause in found.items() if not (pause and pause.holds(tx.now))]


def hasten(tx: Tx, prefix: str) -> None:
    """Make these due now. Each keeps its alert, so a try that fails does not tell of it again."""
    tx.run("UPDATE pauses SET until = ?, failures = 0 WHERE key GLOB ?", (tx.now, f"{prefix}*"))


def places(tx: Tx, key: str) -> list[Path]:
    sql = "SELECT DISTINCT place FROM holdups WHERE key = ? AND place IS NOT NULL"
    return [Path(row[0]) for row in tx.all(sql, (key,))]


def review(tx: Tx, key: str, still_there: bool, first_wait: float) -> None:
    """Let its tasks try again, unless the cause can be seen. End it once one has got past."""
    pause = pauses.get(tx, key)
    rows = tx.all(
        """SELECT status, at_work, parked = h.title AS waits
           FROM holdups h JOIN tasks t ON id = task_id WHERE key = ? AND status != 'cancelled'""",
        (key,),
    )
    waiting = any(row["waits"] for row in rows)
    untried = [r["status"] == "queued" or (r["status"] in HELD and r["at_work"]) for r in rows]
    if pause is None or not rows or not (waiting or all(untried)):
        _release(tx, key)
        tx.run("DELETE FROM holdups WHERE key = ?", (key,))
        pauses.resume(tx, key)
        return
    tries, pause_for = pause.failures, first_wait * _LOOK_FACTOR
    if waiting and not still_there:
        _release(tx, key)
        tries += 1
        pause_for = backoff(first_wait, tries, _SLOWEST_TRY)
    # With no event, since it may go on for days.
    tx.run(
        "UPDATE pauses SET since = ?, until = ?, failures = ? WHERE key = ?",
        (tx.now, tx.now + pause_for, tries, key),
    )


def end_unneeded(tx: Tx) -> None:
    """End at once each holdup whose tasks have all been cancelled."""
    sql = """SELECT key FROM holdups JOIN tasks ON id = task_id
             GROUP BY key HAVING min(status = 'cancelled')"""
    for (each,) in tx.all(sql):
        review(tx, each, still_there=True, first_wait=0)


def _release(tx: Tx, key: str) -> None:
    for task_id in parked(tx, key):
        tasks.park(tx, task_id, None)
