"""What the hot paths cost, counted in SQLite's own steps, which no load on the machine can move."""

import re

import pytest

from pdx.domain.records import SYSTEM_RUN
from pdx.store import claims, enqueue
from pdx.store.graph import alerts, artifacts, gate_edges, queue
from pdx.store.messaging import announcements
from pdx.store.records import events, tasks
from pdx.store.supervision import endings
from tests.support.store import StoreDriver


def steps(driver, work):
    count = 0

    def step():
        nonlocal count
        count += 1

    with driver.store.read() as tx:
        tx.db.set_progress_handler(step, 1)
    work()
    tx.db.set_progress_handler(None, 1)
    return count


def a_task_from_start_to_end(driver):
    first = driver.add("design")
    driver.add("review", gate_on=[first], priority=2)
    driver.do(queue.leading, "global", "triage", 4)
    driver.do(queue.ready)
    driver.do(announcements.due, 1)
    driver.do(queue.count_ready, "global", "design", 1)
    driver.do(endings.cleanup, driver.claim("design")[0], "Gone")
    grant = driver.claim("design")
    driver.do(endings.previous_attempt, first)
    driver.do(claims.heartbeat, *grant)
    driver.do(artifacts.add, *grant, "note", "A note", "")
    driver.add("clarify", by=grant[0], vouched=True)
    driver.do(claims.complete, *grant, {})
    driver.finish("clarify")
    driver.fail("review")
    driver.do(alerts.raise_alert, "test", "Title", "Body", key="key")
    driver.do(alerts.settle, "key", "fixed")
    driver.do(tasks.resolve, first[:-1])
    driver.do(events.tail, 5)
    driver.do(events.prune)


def fill(driver, count, capability, status, blockers):
    driver.sql(
        """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
           INSERT INTO tasks (id, scope_id, capability, status, blockers, fencing_token, attempts,
               claim_sequence, max_attempts, chain_id, depth, origin, created_by_run_id,
               created_at, updated_at, title, result_json, body)
           SELECT 'task_' || i, 'global', ?, ?, ?, 0, 0, 0, 3, 'task_' || i, 0, 'person',
               'run_pdx_system', '2020-01-01 00:00:00', '2020-01-01 00:00:00', 't', '{}', 'b'
           FROM n""",
        *(count, capability, status, blockers),
    )
    driver.sql(
        "INSERT INTO events (id, type, task_id, created_at, at, payload_json) "
        "SELECT id, 'task.created', id, created_at, 0, '{}' FROM tasks"
    )


@pytest.mark.parametrize(
    ("count", "capability", "status", "blockers"),
    [
        (100_000, "design", "done", 0),
        (10_000, "design", "queued", 1),
        (10_000, "triage", "queued", 0),
    ],
    ids=["finished", "blocked", "ready"],
)
def test_the_hot_paths_cost_the_same_in_a_large_store(
    tmp_path, count, capability, status, blockers
):
    costs = []
    for size in (10, count):
        driver = StoreDriver(tmp_path / str(size))
        driver.skip_fsync()
        fill(driver, size, capability, status, blockers)
        costs.append(steps(driver, lambda driver=driver: a_task_from_start_to_end(driver)))
    # One scan of any table would add at least `count` steps.
    assert costs[1] - costs[0] < 2_000, costs


def test_no_statement_of_the_hot_paths_plans_to_scan_a_table(driver):
    statements = []
    with driver.store.read() as tx:
        tx.db.set_trace_callback(statements.append)
    a_task_from_start_to_end(driver)
    tx.db.set_trace_callback(None)
    tables = {row["name"] for row in driver.sql("SELECT name FROM sqlite_master")}
    scans = {
        statement
        for statement in set(statements)
        # A statement that names its database is a virtual table's own.
        if statement.startswith(("SELECT", "UPDATE", "DELETE")) and "'main'." not in statement
        for row in driver.sql(f"EXPLAIN QUERY PLAN {statement}")
        if (step := row["detail"].replace("SCAN TABLE", "SCAN").split())[0] == "SCAN"
        and (step[1] in tables or len(step[1]) == 1)
    }
    assert scans == {"SELECT * FROM events ORDER BY seq DESC LIMIT 5"}


def test_a_claim_by_priority_is_one_seek_with_no_sort(driver):
    fill(driver, 1_000, "triage", "queued", 0)
    urgent = driver.add(priority=1)
    statements = []
    with driver.store.read() as tx:
        tx.db.set_trace_callback(statements.append)
        assert [queue.first(tx, "global", "triage"), queue.ready(tx)[0].task_id] == [urgent] * 2
        tx.db.set_trace_callback(None)
    plans = [driver.sql(f"EXPLAIN QUERY PLAN {statement}") for statement in statements]
    assert len(plans) == 3
    for [step] in plans:
        assert re.match(r"SEARCH .*INDEX tasks_ready", step["detail"])


@pytest.mark.parametrize("shape", ["deep", "wide"])
@pytest.mark.one_in(2)
def test_a_gated_chain_of_ten_thousand_grows_at_a_steady_cost(driver, shape):
    chain = [driver.add()]
    review = driver.add("review", gate_on=chain)
    given = {"scope_id": "global", "capability": "triage", "title": "t", "body": "b"}

    def grow(count):
        with driver.store.write() as tx:
            for _ in range(count):
                after = [chain[-1] if shape == "deep" else chain[0]]
                made = enqueue.enqueue(tx, run_id=SYSTEM_RUN, origin="person", after=after, **given)
                chain.append(made.task.id)

    early = steps(driver, lambda: grow(1))
    grow(9_997)
    assert steps(driver, lambda: grow(1)) - early < 2_000

    assert [driver.finish(), driver.finish()] == chain[:2]
    assert not driver.task(review).claimable
    driver.add("review", gate_on=[chain[1]])
    sizes = [len(driver.do(gate_edges.to, root).members) for root in chain[:2]]
    assert sizes == [10_000, 9_999 if shape == "deep" else 1]
