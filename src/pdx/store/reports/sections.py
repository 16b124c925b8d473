"""The sections of the briefing. Each has at most `limit` tasks, or all for 0."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from pdx.domain.times import stamp
from pdx.store.reports.summaries import TaskSummary, summaries
from pdx.store.transaction import Tx

_FREE = "blockers = 0 AND parked IS NULL"


class Section(NamedTuple):
    tasks: list[TaskSummary]
    omitted: int


def ready(tx: Tx, capabilities: Sequence[str] | None, limit: int) -> Section:
    return _queued(tx, _FREE, capabilities, limit)


def blocked(tx: Tx, capabilities: Sequence[str] | None, limit: int) -> Section:
    return _queued(tx, f"NOT ({_FREE})", capabilities, limit)


def held(tx: Tx, limit: int) -> Section:
    return _section(tx, "status IN ('claimed', 'running')", [], limit)


def done_since(tx: Tx, since: float, limit: int) -> Section:
    """The latest first."""
    # The `+` keeps SQLite on the index of completion times, away from all of history.
    where = "+status = 'done' AND completed_at >= ?"
    return _section(tx, where, [stamp(since)], limit, order="completed_at DESC, seq DESC")


def _queued(tx: Tx, test: str, capabilities: Sequence[str] | None, limit: int) -> Section:
    where, params = f"status = 'queued' AND {test}", []
    if capabilities is not None:
        where += " AND capability IN (SELECT value FROM json_each(?))"
        params = [json.dumps(list(capabilities))]
    return _section(tx, where, params, limit)


def _section(tx: Tx, where: str, params: list[str], limit: int, order: str = "seq") -> Section:
    query = f"SELECT id FROM tasks WHERE {where} ORDER BY {order} LIMIT ?"
    ids = [row[0] for row in tx.all(query, [*params, limit or -1])]
    total = len(ids)
    if 0 < limit == total:
        total = tx.value(f"SELECT count(*) FROM tasks WHERE {where}", params)
    return Section(summaries(tx, ids), total - len(ids))
