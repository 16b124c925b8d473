"""Which destination has been told of which wait, so that a restart repeats no notification."""

from collections.abc import Iterable

from pdx.store.transaction import Tx

# The key of a destination's last daily report goes on with its day and the moment it was made.
_REPORT = "report:"


def told(tx: Tx) -> set[tuple[str, str]]:
    """Pairs of a destination and the key of a wait."""
    rows = tx.all("SELECT destination, key FROM notified WHERE key NOT GLOB ?", (f"{_REPORT}*",))
    return {(row[0], row[1]) for row in rows}


def record(tx: Tx, destination: str, keys: Iterable[str]) -> None:
    for key in keys:
        tx.run(
            "INSERT OR IGNORE INTO notified (destination, key) VALUES (?, ?)", (destination, key)
        )


def forget(tx: Tx, pairs: Iterable[tuple[str, str]]) -> None:
    for pair in pairs:
        tx.run("DELETE FROM notified WHERE destination = ? AND key = ?", pair)


def last_report(tx: Tx, destination: str) -> tuple[str, float] | None:
    """The day of the last report that went there, and when it was made."""
    sql = "SELECT key FROM notified WHERE destination = ? AND key GLOB ?"
    if key := tx.value(sql, (destination, f"{_REPORT}*")):
        _, day, made_at = key.split(":")
        return day, float(made_at)
    return None


def record_report(tx: Tx, destination: str, day: str, made_at: float) -> None:
    sql = "DELETE FROM notified WHERE destination = ? AND key GLOB ?"
    tx.run(sql, (destination, f"{_REPORT}*"))
    record(tx, destination, [f"{_REPORT}{day}:{made_at}"])
