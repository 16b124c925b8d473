"""What a check said of a commit, so that it need not be asked again."""

from dataclasses import astuple, dataclass

from pdx.store.transaction import Tx

# Only a trunk's tip and the landings that wait are ever asked about.
_KEPT = 2000


@dataclass(frozen=True)
class Known:
    passed: bool
    # It passed on the commit's own files, and on nothing else.
    exact: bool
    summary: str
    evidence: str


def get(tx: Tx, commit: str, check_mark: str, within: float | None = None) -> Known | None:
    """`within` leaves out one that is more seconds old than that."""
    row = tx.one(
        "SELECT passed, exact, summary, evidence FROM check_verdicts "
        "WHERE commit_id = ? AND check_mark = ? AND coalesce(abs(? - checked_at) <= ?, 1)",
        (commit, check_mark, tx.now, within),
    )
    return None if row is None else Known(bool(row[0]), bool(row[1]), row[2], row[3])


def record(tx: Tx, commit: str, check_mark: str, known: Known) -> None:
    tx.run(
        "REPLACE INTO check_verdicts "
        "(commit_id, check_mark, passed, exact, summary, evidence, checked_at) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        (commit, check_mark, *astuple(known), tx.now),
    )
    newest = "SELECT max(rowid) FROM check_verdicts"
    tx.run(f"DELETE FROM check_verdicts WHERE rowid <= ({newest}) - ?", (_KEPT,))


def forget_failures(tx: Tx) -> None:
    tx.run("DELETE FROM check_verdicts WHERE NOT passed")
