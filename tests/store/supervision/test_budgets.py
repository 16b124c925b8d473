import pytest

from pdx.config.sections.budgets import Budgets
from pdx.store import claims
from pdx.store.graph import queue
from pdx.store.records import runs
from pdx.store.supervision import budgets, endings, launches, pauses, spending
from tests.support.store import Bench

DAY = 86400


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def launched(bench, role="toil", claim="triage"):
    run_id = bench.run(role)
    with bench.store.write() as tx:
        launches.intend(tx, runs.get(tx, run_id), capability="triage", name="n", for_task_id=None)
        if claim:
            claims.claim(tx, run_id, "global", claim)
    return run_id


def spend(bench, run_id, tokens, usd, model="m1", **limits):
    totals = dict.fromkeys(spending.COUNTS, None if tokens is None else 0)
    with bench.store.write() as tx:
        launch = launches.get(tx, run_id)
        spending.record(tx, launch, {**totals, "input_tokens": tokens, "cost_usd": usd}, model)
        return budgets.place_for(tx, Budgets(**limits), launch)


def sums(bench, column):
    return {name: (spent.usd, spent.tokens) for name, spent in bench.do(spending.by, column, "")}


def ready(bench, capability="triage"):
    return bench.do(queue.count_ready, "global", capability, 99)


def test_totals_are_counted_once_and_charged_to_the_day_they_grew(bench):
    task = bench.add("triage")
    run = launched(bench)
    for _ in range(3):
        spend(bench, run, 100, 1.5)
    bench.clock.now += DAY
    spend(bench, run, 130, 2.0, model="m2")

    assert list(sums(bench, "day").values()) == [(0.5, 30), (1.5, 100)]
    assert sums(bench, "model") == {"m1": (1.5, 100), "m2": (0.5, 30)}
    assert sums(bench, "chain_id") == {task: (2.0, 130)}
    assert sums(bench, "role") == {"toil": (2.0, 130)}


def test_what_no_harness_reported_is_unknown_not_zero(bench):
    silent, unpriced = launched(bench, claim=None), launched(bench, claim=None)
    spend(bench, silent, None, None, model=None)
    spend(bench, unpriced, 10, None)
    assert sums(bench, "run_id") == {silent: (None, None), unpriced: (None, 10)}
    assert bench.do(spending.total_since, "").unpriced_runs == 2


@pytest.mark.parametrize(
    ("setting", "limit", "still_ready"), [("run_tokens", 100, 2), ("chain_usd", 1, 1)]
)
def test_a_budget_holds_back_its_own_work_until_it_is_raised(bench, setting, limit, still_ready):
    first = bench.add("triage")
    run = launched(bench)
    bench.add("triage", about=first)
    bench.add("triage")
    assert spend(bench, run, 99, 0.99, **{setting: limit}) is None

    for _ in range(2):
        hold = spend(bench, run, 100, 1.0, **{setting: limit})
    bench.do(endings.cleanup, run, "budget", spend_attempt=False)

    assert ready(bench) == still_ready
    (alert,) = bench.sql("SELECT body FROM tasks WHERE capability = 'escalate'")
    key, raised = alert["body"].split("pdx budget raise ")[1].split()
    assert key == setting
    assert bench.do(budgets.outgrown, Budgets(**{setting: limit})) == []
    assert bench.do(budgets.outgrown, Budgets(**{setting: raised})) == [hold]
    bench.do(budgets.lift, hold)
    assert (ready(bench), ready(bench, "escalate")) == (3, 0)


def test_the_default_day_budget_pauses_launches_until_midnight(bench):
    bench.add("triage")
    hold = spend(bench, launched(bench), 1, 100)
    assert [pauses.stops_all_launches(each.key) for each in bench.do(pauses.active)] == [True]
    assert bench.do(budgets.outgrown, Budgets()) == []
    bench.clock.now += DAY
    assert bench.do(pauses.active) == []
    assert bench.do(budgets.outgrown, Budgets()) == [hold]


def test_pandoras_session_answers_to_no_run_or_chain_budget(bench):
    bench.add("escalate")
    assert (
        spend(bench, launched(bench, "pandora", "escalate"), 99, 9, run_usd=1, chain_usd=1) is None
    )
