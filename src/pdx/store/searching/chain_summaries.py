"""The short summary that a finished chain keeps. Plain code writes it, from the chain's own words.

Chains are numbered as they first finish, without gaps, so a range of numbers names a stretch of
history for good.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, fields

from pdx.domain.records import TERMINAL, Task
from pdx.domain.text import one_line
from pdx.store.transaction import Tx

_OPEN = "tasks INDEXED BY tasks_open WHERE status IN ('queued', 'claimed', 'running')"
_LINE = 160
_OF_EACH = 2
_SAYS = {
    "decision": "Decided",
    "supersession": "Changed course",
    "failure": "Failed",
    "cancellation": "Cancelled",
    "result": "Result",
}
_LINES = 4


@dataclass(frozen=True)
class Summary:
    number: int
    chain_id: str
    scope_id: str
    title: str
    # done, failed or cancelled; or reopened, while the rest tells of its last finish.
    outcome: str
    tasks: int
    finished_at: str
    text: str


_COLUMNS = ", ".join(field.name for field in fields(Summary))


def note(tx: Tx, event: str, task: Task) -> None:
    if event in ("task.created", "task.replayed"):
        sql = "UPDATE chain_summaries SET outcome = 'reopened' WHERE chain_id = ?"
        tx.run(sql, (task.chain_id,))
    elif task.status in TERMINAL:
        _keep_if_finished(tx, task.chain_id)


def add_missing(tx: Tx) -> None:
    """Summarise the chains that finished behind the store's back, as before an import."""
    sql = """SELECT chain_id FROM tasks WHERE chain_id NOT IN (SELECT chain_id FROM chain_summaries)
        GROUP BY chain_id ORDER BY max(coalesce(completed_at, updated_at)), min(seq)"""
    for (chain_id,) in tx.all(sql):
        _keep_if_finished(tx, chain_id)


def count(tx: Tx) -> int:
    return int(tx.value("SELECT max(number) FROM chain_summaries") or 0)


def of(tx: Tx, chain_id: str) -> Summary | None:
    return next(iter(_select(tx, "WHERE chain_id = ?", chain_id)), None)


def latest(tx: Tx, most: int) -> list[Summary]:
    return _select(tx, "ORDER BY finished_at DESC, number DESC LIMIT ?", most)


def numbered(tx: Tx, numbers: Iterable[int]) -> list[Summary]:
    """Newest first."""
    where = "WHERE number IN (SELECT value FROM json_each(?)) ORDER BY number DESC"
    return _select(tx, where, str(list(numbers)))


def _select(tx: Tx, clause: str, value: object) -> list[Summary]:
    rows = tx.all(f"SELECT {_COLUMNS} FROM chain_summaries {clause}", (value,))
    return [Summary(*row) for row in rows]


def _keep_if_finished(tx: Tx, chain_id: str) -> None:
    if tx.one(f"SELECT 1 FROM {_OPEN} AND chain_id = ?", (chain_id,)):
        return
    members = tx.all(
        f"""SELECT status, scope_id, substr(title, 1, {4 * _LINE}) AS title,
                coalesce(completed_at, updated_at) AS ended,
                EXISTS (SELECT 1 FROM task_supersessions WHERE old_task_id = tasks.id)
                OR EXISTS (SELECT 1 FROM repair_alerts WHERE task_id = tasks.id) AS aside
            FROM tasks WHERE chain_id = ? ORDER BY seq""",
        (chain_id,),
    )
    # A replaced task or a Repair Alert does not say how the work itself ended.
    ends = {row["status"] for row in [row for row in members if not row["aside"]] or members}
    broke = ends & {"failed", "dead_letter"}
    tx.run(
        """INSERT INTO chain_summaries
               (chain_id, scope_id, title, outcome, tasks, finished_at, text)
           VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (chain_id) DO UPDATE SET
               scope_id = excluded.scope_id, outcome = excluded.outcome, tasks = excluded.tasks,
               finished_at = excluded.finished_at, text = excluded.text""",
        (
            chain_id,
            next((row["scope_id"] for row in members if row["scope_id"] != "global"), "global"),
            one_line(members[0]["title"], 100),
            "failed" if broke else "cancelled" if "cancelled" in ends else "done",
            len(members),
            max(row["ended"] for row in members),
            _text(tx, chain_id),
        ),
    )


def _text(tx: Tx, chain_id: str) -> str:
    """The last few things that the chain decided and reported, in the order that it did."""
    rows = tx.all(
        f"""SELECT e.seq, coalesce(e.artifact_kind, e.kind),
                substr(coalesce(e.text, a.title), 1, {4 * _LINE})
            FROM tasks t CROSS JOIN search_entries e ON e.task_id = t.id
            LEFT JOIN artifacts a ON a.id = e.artifact_id
            WHERE t.chain_id = ? AND (e.text IS NOT NULL OR e.artifact_kind = 'decision')
                AND a.status IS NOT 'rejected' ORDER BY e.seq DESC""",
        (chain_id,),
    )
    seen: Counter[str] = Counter()
    ranked = []
    for seq, kind, text in rows:
        if kind in _SAYS and seen[kind] < _OF_EACH:
            # One of each kind comes before a second of any.
            ranked.append((seen[kind], -seq, f"{_SAYS[kind]}: {one_line(text, _LINE)}"))
            seen[kind] += 1
    chosen = sorted(sorted(ranked)[:_LINES], key=lambda line: -line[1])
    return "\n".join(line for _, _, line in chosen)
