"""How far each watcher has read the event log."""

from collections.abc import Collection, Sequence

from pdx.store.records import events
from pdx.store.transaction import Tx


def align(tx: Tx, keys: Collection[str], since: float) -> dict[str, int]:
    """Keep a cursor for exactly these watchers. A new one starts with the events from `since`."""
    stored = {row["key"]: row["seq"] for row in tx.all("SELECT * FROM hook_cursors")}
    for key in stored.keys() - set(keys):
        tx.run("DELETE FROM hook_cursors WHERE key = ?", (key,))
    for key in set(keys) - stored.keys():
        # By the log's own order, since the clock may have been set back.
        earlier = "SELECT seq FROM events NOT INDEXED WHERE at < ? OR at > ? ORDER BY seq DESC"
        stored[key] = tx.value(f"{earlier} LIMIT 1", (since, tx.now)) or 0
        tx.insert("hook_cursors", key=key, seq=stored[key])
    return {key: stored[key] for key in keys}


def advance(tx: Tx, key: str, seq: int) -> None:
    tx.run("UPDATE hook_cursors SET seq = ? WHERE key = ?", (seq, key))


def next_event(tx: Tx, patterns: Sequence[str], after: int) -> tuple[int, events.Event | None]:
    """The next event of these types, if there is one, and how far the log has then been read."""
    fits = " OR ".join(["type GLOB ?"] * len(patterns))
    sql = f"SELECT * FROM events WHERE seq > ? AND ({fits}) ORDER BY seq LIMIT 1"
    row = tx.one(sql, (after, *patterns))
    return (row["seq"], events.from_row(row)) if row else (max(after, _newest(tx)), None)


def _newest(tx: Tx) -> int:
    return tx.value("SELECT max(seq) FROM events") or 0
