"""Why landings wait. One cause in one repo is one row, however many land tasks it parks."""

from dataclasses import asdict, dataclass, replace
from typing import Literal

from pdx.store.graph import alerts
from pdx.store.landing import verdicts
from pdx.store.records import tasks
from pdx.store.transaction import Tx

# "behind" parks nothing: it says that the person's trunk cannot follow the remote's.
# Nor does "forge": it says why pull requests cannot be followed, and only the follower ends it.
Cause = Literal[
    "checkout", "remote", "refused", "red_trunk", "settings", "passing", "behind", "forge"
]


@dataclass(frozen=True)
class Wait:
    key: str
    # The repo's scope.
    scope_id: str
    cause: Cause
    title: str
    detail: str
    # What a person can run to end it.
    command: str
    # The repo's settings and its trunk when it began. A change of either may end it.
    settings_mark: str
    trunk_commit: str | None
    since: float
    retry_at: float
    tries: int


def get(tx: Tx, key: str) -> Wait | None:
    row = tx.one("SELECT * FROM landing_waits WHERE key = ?", (key,))
    return None if row is None else Wait(**row)


def listing(tx: Tx) -> list[Wait]:
    return [Wait(**row) for row in tx.all("SELECT * FROM landing_waits ORDER BY since, key")]


def save(tx: Tx, wait: Wait) -> None:
    before, values = get(tx, wait.key), asdict(wait)
    names = ", ".join(values)
    marks = ", ".join(f":{name}" for name in values)
    tx.run(f"REPLACE INTO landing_waits ({names}) VALUES ({marks})", values)
    if before is None or replace(before, retry_at=wait.retry_at, tries=wait.tries) != wait:
        tx.event("landing_wait.began", **values)


def park(tx: Tx, task_id: str, wait: Wait) -> None:
    tx.run("UPDATE landings SET wait_key = ?, overtaken = 0 WHERE task_id = ?", (wait.key, task_id))
    tasks.park(tx, task_id, wait.title)


def parked(tx: Tx, key: str) -> list[str]:
    """The tasks that wait for this cause, oldest first. A budget may have parked one too."""
    rows = tx.all(
        """SELECT id FROM landings JOIN tasks ON id = task_id
           WHERE wait_key = ? AND parked NOT LIKE 'budget:%' ORDER BY seq""",
        (key,),
    )
    return [row[0] for row in rows]


def overtake(tx: Tx, key: str) -> None:
    """A landing has got past this cause, so those that wait for it try again."""
    if get(tx, key):
        tx.run("UPDATE landings SET overtaken = 1 WHERE wait_key = ?", (key,))
        release(tx, key)


def release(tx: Tx, key: str) -> None:
    """Let its tasks try again. The row and its alert stay until they have got past the cause."""
    for task_id in parked(tx, key):
        tasks.park(tx, task_id, None)


def release_all(tx: Tx) -> list[str]:
    """A person says that things have changed, perhaps outside any repo."""
    keys = [wait.key for wait in listing(tx) if parked(tx, wait.key)]
    verdicts.forget_failures(tx)
    for key in keys:
        release(tx, key)
    # The follower takes no tries to mean that it should ask the forge now.
    tx.run("UPDATE landing_waits SET tries = 0, retry_at = ? WHERE cause = 'forge'", (tx.now,))
    return keys + [wait.key for wait in listing(tx) if wait.cause == "forge"]


def end(tx: Tx, key: str) -> None:
    if tx.run("DELETE FROM landing_waits WHERE key = ?", (key,)):
        release(tx, key)
        tx.run("UPDATE landings SET wait_key = NULL WHERE wait_key = ?", (key,))
        tx.event("landing_wait.ended", key=key)
        alerts.settle(tx, key, "no landing waits for it any more")


def unneeded(tx: Tx) -> list[str]:
    """The waits whose tasks have all landed, failed, been cancelled or met another cause."""
    rows = tx.all(
        """SELECT key FROM landing_waits WHERE cause NOT IN ('behind', 'forge') AND NOT EXISTS (
               SELECT 1 FROM landings JOIN tasks ON id = task_id
               WHERE wait_key = landing_waits.key AND status IN ('queued', 'claimed', 'running'))"""
    )
    return [row[0] for row in rows]


def end_unneeded(tx: Tx) -> None:
    for key in unneeded(tx):
        end(tx, key)
