import pytest

from pdx.config.sections.budgets import Budgets
from pdx.store import claims
from pdx.store.graph import queue
from pdx.store.records import runs
from pdx.store.supervision import budgets, endings, launches, pauses, spending
from tests.support.store import StoreDriver

DAY = 86400


@pytest.fixture
def driver(tmp_path):
    return StoreDriver(tmp_path)


def launched(driver, role="toil", claim="triage"):
    run_id = driver.run(role)
    with driver.store.write() as tx:
        launches.intend(tx, runs.get(tx, run_id), capability="triage", name="n", for_task_id=None)
        if claim:
            claims.claim(tx, run_id, "global", claim)
    return run_id


def spend(driver, run_id, tokens, usd, model="m1", **limits):
    totals = dict.fromkeys(spending.COUNTS, None if tokens is None else 0)
    with driver.store.write() as tx:
        launch = launches.get(tx, run_id)
        spending.record(tx, launch, {**totals, "input_tokens": tokens, "cost_usd": usd}, model)
        return budgets.place_for(tx, Budgets(**limits), launch)


def sums(driver, column):
    return {name: (spent.usd, spent.tokens) for name, spent in driver.do(spending.by, column, "")}


def ready(driver, capability="triage"):
    return driver.do(queue.count_ready, "global", capability, 99)


def test_totals_are_counted_once_and_charged_to_the_day_they_grew(driver):
    task = driver.add("triage")
    run = launched(driver)
    for _ in range(3):
        spend(driver, run, 100, 1.5)
    driver.clock.now += DAY
    spend(driver, run, 130, 2.0, model="m2")

    assert list(sums(driver, "day").values()) == [(0.5, 30), (1.5, 100)]
    assert sums(driver, "model") == {"m1": (1.5, 100), "m2": (0.5, 30)}
    assert sums(driver, "chain_id") == {task: (2.0, 130)}
    assert sums(driver, "role") == {"toil": (2.0, 130)}


def test_what_no_harness_reported_is_unknown_not_zero(driver):
    silent, unpriced = launched(driver, claim=None), launched(driver, claim=None)
    spend(driver, silent, None, None, model=None)
    spend(driver, unpriced, 10, None)
    assert sums(driver, "run_id") == {silent: (None, None), unpriced: (None, 10)}
    assert driver.do(spending.total_since, "").unpriced_runs == 2


@pytest.mark.parametrize(
    ("setting", "limit", "still_ready"), [("run_tokens", 100, 2), ("chain_usd", 1, 1)]
)
def test_a_budget_holds_back_its_own_work_until_it_is_raised(driver, setting, limit, still_ready):
    first = driver.add("triage")
    run = launched(driver)
    driver.add("triage", about=first)
    driver.add("triage")
    assert spend(driver, run, 99, 0.99, **{setting: limit}) is None

    for _ in range(2):
        hold = spend(driver, run, 100, 1.0, **{setting: limit})
    driver.do(endings.cleanup, run, "budget", spend_attempt=False)

    assert ready(driver) == still_ready
    (alert,) = driver.sql("SELECT body FROM tasks WHERE capability = 'escalate'")
    key, raised = alert["body"].split("pdx budget raise ")[1].split()
    assert key == setting
    assert driver.do(budgets.outgrown, Budgets(**{setting: limit})) == []
    assert driver.do(budgets.outgrown, Budgets(**{setting: raised})) == [hold]
    driver.do(budgets.lift, hold)
    assert (ready(driver), ready(driver, "escalate")) == (3, 0)


def test_the_default_day_budget_pauses_launches_until_midnight(driver):
    driver.add("triage")
    hold = spend(driver, launched(driver), 1, 100)
    assert [pauses.stops_all_launches(each.key) for each in driver.do(pauses.active)] == [True]
    assert driver.do(budgets.outgrown, Budgets()) == []
    driver.clock.now += DAY
    assert driver.do(pauses.active) == []
    assert driver.do(budgets.outgrown, Budgets()) == [hold]


def test_pandoras_session_answers_to_no_run_or_chain_budget(driver):
    driver.add("escalate")
    assert (
        spend(driver, launched(driver, "pandora", "escalate"), 99, 9, run_usd=1, chain_usd=1)
        is None
    )
