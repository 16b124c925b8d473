"""Fills a store with a long past, in seconds.

One chain goes through the store's real transitions, and its rows are then copied under new ids.
The store indexes the copies for search and summarises them, as it does after an import.
"""

import random
from itertools import accumulate, product

from pdx.store import claims
from pdx.store.graph import artifacts
from pdx.store.records import runs
from pdx.store.searching import chain_summaries, search_index
from pdx.store.supervision import endings, launches
from tests.bench.box import queue, register

CHAIN_TASKS = 4
EVENTS_PER_TASK = 10
_COPIED = ("runs", "tasks", "launches", "task_edges", "artifacts", "events")
_PREFIXES = ("task_", "run_", "artifact_", "event_")
_NOT_IDS = ("scope_id", "session_id")
# Made-up words, whose frequency falls with their rank as in any language.
WORDS = ["".join(word) for word in product(*["bdfgklmnprtvz", "aeiou"] * 2, "kmnpt")]
random.Random(1).shuffle(WORDS)
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def fill(box, tasks):
    """Each finished task has a run, a launch, an artifact of 60 words and 10 events."""
    scope_id = box.repo_scope()
    chance = random.Random(1)

    def prose(words):
        return " ".join(chance.choices(WORDS, cum_weights=_WEIGHTS, k=words))

    with box.store.write() as tx:
        tx.db.create_function("prose", 1, prose)
        tx.run("PRAGMA cache_size = -500000")
        tx.run("PRAGMA defer_foreign_keys = ON")
        before = {table: tx.value(f"SELECT max(rowid) FROM {table}") or 0 for table in _COPIED}
        _finish_chain(tx, scope_id)
        for table, newest in before.items():
            _copy(tx, table, newest, tasks // CHAIN_TASKS - 1)
        search_index.add_missing(tx)
        chain_summaries.add_missing(tx)
    box.store.close()


def _finish_chain(tx, scope_id):
    after = []
    for _ in range(CHAIN_TASKS):
        first_event = tx.value("SELECT max(seq) FROM events") or 0
        after = [queue(tx, "execute", scope_id, after=after)]
        run = runs.get(tx, register(tx, "war", scope_id))
        launches.intend(tx, run, capability="execute", name="war", for_task_id=after[0])
        task = claims.claim(tx, run.id, scope_id, "execute")
        held = (run.id, task.id, task.fencing_token)
        artifacts.add(tx, *held, "note", "What changed", "The retry now carries a key.")
        claims.complete(tx, *held, {})
        endings.cleanup(tx, run.id, "exited")
        launches.gone(tx, run.id, 0)
        while tx.value("SELECT max(seq) FROM events") - first_event < EVENTS_PER_TASK:
            tx.event("run.wrote", run_id=run.id, task_id=task.id, path="/shop/checkout.py")


def _copy(tx, table, newest, copies):
    columns = [row["name"] for row in tx.all(f"PRAGMA table_info({table})") if row["name"] != "seq"]
    tx.run(
        f"""WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT :copies),
            model AS MATERIALIZED (SELECT * FROM {table} WHERE rowid > :newest ORDER BY rowid)
        INSERT INTO {table} ({", ".join(columns)})
        SELECT {", ".join(_copied(table, column) for column in columns)} FROM n CROSS JOIN model""",
        {"copies": copies, "newest": newest},
    )


def _copied(table, column):
    if column == "title" or (table, column) == ("artifacts", "body"):
        return f"prose({6 if column == 'title' else 60})"
    if column == "payload_json":
        for prefix in _PREFIXES:
            column = f"""replace({column}, ': "{prefix}', ': "{prefix}' || i || '-')"""
        return column
    if column == "id" or (column.endswith("_id") and column not in _NOT_IDS):
        renamed = f"replace({column}, '_', '_' || i || '-')"
        return f"iif({column} = 'run_pdx_system', {column}, {renamed})"
    return column
