"""Which destination has been told of which wait, so that a restart repeats no notification."""

from collections.abc import Iterable

from pdx.store.transaction import Tx


def told(tx: Tx) -> set[tuple[str, str]]:
    """Pairs of a destination and the key of a wait."""
    return {(row[0], row[1]) for row in tx.all("SELECT destination, key FROM notified")}


def record(tx: Tx, destination: str, keys: Iterable[str]) -> None:
    for key in keys:
        tx.run(
            "INSERT OR IGNORE INTO notified (destination, key) VALUES (?, ?)", (destination, key)
        )


def forget(tx: Tx, pairs: Iterable[tuple[str, str]]) -> None:
    for pair in pairs:
        tx.run("DELETE FROM notified WHERE destination = ? AND key = ?", pair)
