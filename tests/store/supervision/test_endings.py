import pytest

from pdx.domain.errors import Invalid
from pdx.domain.records import SYSTEM_RUN, Edge
from pdx.store import claims, repair
from pdx.store.graph import alerts, edges
from pdx.store.records import runs
from pdx.store.supervision import endings


def test_the_third_death_is_a_dead_letter_with_its_evidence(driver):
    task = driver.add()
    output = "\n".join(f"line {n}" for n in range(1, 21))
    for expected in ("queued", "queued", "dead_letter"):
        assert driver.alerts() == []
        run, *_ = driver.claim()
        assert (
            driver.do(endings.cleanup, run, "It exited with 9", evidence=output).status == "failed"
        )
        assert driver.task(task).status == expected
    (alert,) = driver.alerts()
    assert (alert["kind"], alert["created_by_run_id"]) == ("dead_letter", SYSTEM_RUN)
    assert driver.do(edges.outgoing, alert["id"]) == [Edge("repair", task)]
    for part in ("It exited with 9", run, "line 13", "line 20", f"pdx task replay {task} --reason"):
        assert part in alert["body"]
    assert "line 12" not in alert["body"]


def test_a_retry_is_told_how_the_last_attempt_ended(driver):
    task = driver.add()
    run, *_ = driver.claim()
    assert driver.do(endings.previous_attempt, task) is None
    driver.do(endings.cleanup, run, "Crashed", evidence="Out of memory")
    assert driver.do(endings.previous_attempt, task) == {
        "run_id": run,
        "outcome": "reclaimed",
        "reason": "Crashed",
        "evidence": "Out of memory",
        "replay_reason": None,
    }
    driver.fail(reason="Which port?")
    driver.do(repair.replay_by_person, task, "Use 8080")
    told = driver.do(endings.previous_attempt, task)
    assert (told["reason"], told["replay_reason"]) == ("Which port?", "Use 8080")


def test_a_run_ends_once(driver):
    endings_of_an_idle_run = {
        "ended": endings.cleanup,
        "cancelled": endings.interrupt,
        "timed_out": endings.timeout,
    }
    for status, end in endings_of_an_idle_run.items():
        run = driver.run()
        driver.do(end, run, "First")
        assert driver.do(runs.get, run).status == status
        before = driver.dump()
        for again in endings_of_an_idle_run.values():
            driver.do(again, run, "Second")
        assert driver.dump() == before


def test_timeout_and_abort_are_for_a_run_that_never_claimed(driver):
    driver.add()
    grant = driver.claim()
    driver.do(claims.complete, *grant, {})
    for run in (grant[0], driver.run("pandora"), SYSTEM_RUN):
        with pytest.raises(Invalid, match="time out"):
            driver.do(endings.timeout, run, "Slow")
    with pytest.raises(Invalid, match="has claimed"):
        driver.do(endings.abort_launch, grant[0], "No directory")
    assert driver.do(endings.abort_launch, driver.run(), "No directory").status == "cancelled"


def test_a_keyed_alert_is_raised_once_until_it_is_settled(driver):
    def alert():
        return driver.do(alerts.raise_alert, "config", "Broken", "Fix it.", key="config")

    first = alert()
    assert alert() is None
    driver.do(alerts.settle, "config", "fixed")
    assert driver.task(first.id).status == "done"
    second = alert()
    driver.claim("escalate")
    driver.do(alerts.settle, "config", "fixed")
    assert driver.task(second.id).status == "claimed"


def test_pandora_replays_with_the_token_of_the_alert_that_she_holds(driver):
    task, other = driver.add(), driver.add()
    driver.fail()
    driver.fail()
    pandora, alert, token = driver.claim("escalate")
    for run, target, message in [
        (driver.run(), task, "Only Pandora"),
        (pandora, other, "not hold"),
    ]:
        with pytest.raises(Invalid, match=message):
            driver.do(repair.replay, run, target, token, "Again")
    replayed, settled = driver.do(repair.replay, pandora, task, token, "Again")
    assert (replayed.status, replayed.attempts, replayed.completed_at) == ("queued", 0, None)
    assert (settled.id, settled.status) == (alert, "done")
    assert driver.alerts()[0]["result_json"] == (
        f'{{"resolution": "replayed", "target_task_id": "{task}", "reason": "Again"}}'
    )
    assert driver.do(runs.get, pandora).task_id is None
