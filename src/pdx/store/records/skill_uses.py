"""Which skills each run was given, and which of them it went on to load."""

from collections.abc import Iterable
from typing import NamedTuple

from pdx.store.transaction import Tx


class Tally(NamedTuple):
    """Of one skill, on one kind of harness."""

    skill: str
    harness_kind: str
    given: int
    used: int
    last_used_at: str | None


def give(tx: Tx, run_id: str, skills: Iterable[str]) -> None:
    for skill in skills:
        tx.run("INSERT OR IGNORE INTO skill_uses (run_id, skill) VALUES (?, ?)", (run_id, skill))


def note(tx: Tx, run_id: str, read: str) -> None:
    """`read` is a path, or a shell line. It counts for each skill whose SKILL.md it names."""
    tx.run(
        """UPDATE skill_uses SET used_at = ?
           WHERE run_id = ? AND used_at IS NULL AND instr(?, '/' || skill || '/SKILL.md')""",
        (tx.stamp, run_id, read),
    )


def tallies(tx: Tx) -> list[Tally]:
    rows = tx.all(
        """SELECT u.skill, r.harness_kind, count(*), count(u.used_at), max(u.used_at)
           FROM skill_uses u JOIN runs r ON r.id = u.run_id GROUP BY 1, 2"""
    )
    return [Tally(*row) for row in rows]
