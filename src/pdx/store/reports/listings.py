"""Plain lists of tasks, chains, runs and repos."""

from collections.abc import Sequence

from pdx.domain.launches import Launch
from pdx.domain.records import Run, Task
from pdx.store.records import runs, tasks
from pdx.store.supervision import launches
from pdx.store.transaction import Tx


def every_task(tx: Tx) -> list[Task]:
    """Oldest first."""
    return [
        tasks.from_row(row) for row in tx.all(f"SELECT {tasks.COLUMNS} FROM tasks ORDER BY seq")
    ]


def newest_tasks(tx: Tx, statuses: Sequence[str], limit: int | None) -> list[Task]:
    where = f"WHERE status IN ({', '.join('?' * len(statuses))})" if statuses else ""
    sql = f"SELECT {tasks.COLUMNS} FROM tasks {where} ORDER BY seq DESC LIMIT ?"
    return [tasks.from_row(row) for row in tx.all(sql, (*statuses, limit or -1))]


def newest_runs(tx: Tx, only_live: bool, limit: int | None) -> list[tuple[Run, Launch | None]]:
    live = "AND status = 'live'" if only_live else ""
    sql = f"SELECT * FROM runs WHERE harness_kind != 'system' {live} ORDER BY rowid DESC LIMIT ?"
    found = [runs.from_row(row) for row in tx.all(sql, (limit or -1,))]
    return [(run, launches.get(tx, run.id)) for run in found]


def claimants(tx: Tx, task_id: str) -> list[Run]:
    """The runs that have held a task, the latest first."""
    sql = """SELECT run_id FROM events WHERE task_id = ?
             AND type IN ('task.claimed', 'task.handed_over') ORDER BY seq DESC"""
    ids = dict.fromkeys(row[0] for row in tx.all(sql, (task_id,)))
    return [run for id in ids if id and (run := runs.find(tx, id))]


def held_titles(tx: Tx) -> list[tuple[str, str]]:
    """The role of each run that holds a task, and that task's title."""
    sql = "SELECT r.agent_kind, t.title FROM runs r JOIN tasks t ON t.id = r.task_id"
    return [(role, title) for role, title in tx.all(sql)]


def chain_members(tx: Tx, chain_id: str) -> list[str]:
    """Oldest first."""
    sql = "SELECT id FROM tasks WHERE chain_id = ? ORDER BY seq"
    return [row[0] for row in tx.all(sql, (chain_id,))]


def latest_chains(tx: Tx, most: int = 50) -> dict[str, str]:
    """The id and title of the chains that were added to last."""
    rows = tx.all(
        """SELECT root.id, root.title
           FROM (SELECT chain_id, seq FROM tasks ORDER BY seq DESC LIMIT ?) AS recent
           JOIN tasks root ON root.id = recent.chain_id ORDER BY recent.seq DESC""",
        (most * 10,),
    )
    return dict(list({row[0]: row[1] for row in rows}.items())[:most])


def repos(tx: Tx, archived: bool = True) -> list[str]:
    sql = """SELECT canonical_path FROM scopes WHERE id >= 'repo:' AND id < 'repo;'
             AND (? OR archived_at IS NULL) ORDER BY id"""
    return [row[0] for row in tx.all(sql, (archived,))]
