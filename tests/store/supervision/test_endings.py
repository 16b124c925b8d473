import pytest

from pdx.domain.errors import Invalid
from pdx.domain.records import SYSTEM_RUN, Edge
from pdx.store import claims, repair
from pdx.store.graph import alerts, edges
from pdx.store.records import runs
from pdx.store.supervision import endings


def test_the_third_death_is_a_dead_letter_with_its_evidence(bench):
    task = bench.add()
    output = "\n".join(f"line {n}" for n in range(1, 21))
    for expected in ("queued", "queued", "dead_letter"):
        assert bench.alerts() == []
        run, *_ = bench.claim()
        assert (
            bench.do(endings.cleanup, run, "It exited with 9", evidence=output).status == "failed"
        )
        assert bench.task(task).status == expected
    (alert,) = bench.alerts()
    assert (alert["kind"], alert["created_by_run_id"]) == ("dead_letter", SYSTEM_RUN)
    assert bench.do(edges.outgoing, alert["id"]) == [Edge("repair", task)]
    for part in ("It exited with 9", run, "line 13", "line 20", f"pdx task replay {task} --reason"):
        assert part in alert["body"]
    assert "line 12" not in alert["body"]


def test_a_retry_is_told_how_the_last_attempt_ended(bench):
    task = bench.add()
    run, *_ = bench.claim()
    assert bench.do(endings.previous_attempt, task) is None
    bench.do(endings.cleanup, run, "Crashed", evidence="Out of memory")
    assert bench.do(endings.previous_attempt, task) == {
        "run_id": run,
        "outcome": "reclaimed",
        "reason": "Crashed",
        "evidence": "Out of memory",
        "replay_reason": None,
    }
    bench.fail(reason="Which port?")
    bench.do(repair.replay_by_person, task, "Use 8080")
    told = bench.do(endings.previous_attempt, task)
    assert (told["reason"], told["replay_reason"]) == ("Which port?", "Use 8080")


def test_a_run_ends_once(bench):
    endings_of_an_idle_run = {
        "ended": endings.cleanup,
        "cancelled": endings.interrupt,
        "timed_out": endings.timeout,
    }
    for status, end in endings_of_an_idle_run.items():
        run = bench.run()
        bench.do(end, run, "First")
        assert bench.do(runs.get, run).status == status
        before = bench.dump()
        for again in endings_of_an_idle_run.values():
            bench.do(again, run, "Second")
        assert bench.dump() == before


def test_timeout_and_abort_are_for_a_run_that_never_claimed(bench):
    bench.add()
    grant = bench.claim()
    bench.do(claims.complete, *grant, {})
    for run in (grant[0], bench.run("pandora"), SYSTEM_RUN):
        with pytest.raises(Invalid, match="time out"):
            bench.do(endings.timeout, run, "Slow")
    with pytest.raises(Invalid, match="has claimed"):
        bench.do(endings.abort_launch, grant[0], "No directory")
    assert bench.do(endings.abort_launch, bench.run(), "No directory").status == "cancelled"


def test_a_keyed_alert_is_raised_once_until_it_is_settled(bench):
    def alert():
        return bench.do(alerts.raise_alert, "config", "Broken", "Fix it.", key="config")

    first = alert()
    assert alert() is None
    bench.do(alerts.settle, "config", "fixed")
    assert bench.task(first.id).status == "done"
    second = alert()
    bench.claim("escalate")
    bench.do(alerts.settle, "config", "fixed")
    assert bench.task(second.id).status == "claimed"


def test_pandora_replays_with_the_token_of_the_alert_that_she_holds(bench):
    task, other = bench.add(), bench.add()
    bench.fail()
    bench.fail()
    pandora, alert, token = bench.claim("escalate")
    for run, target, message in [(bench.run(), task, "Only Pandora"), (pandora, other, "not hold")]:
        with pytest.raises(Invalid, match=message):
            bench.do(repair.replay, run, target, token, "Again")
    replayed, settled = bench.do(repair.replay, pandora, task, token, "Again")
    assert (replayed.status, replayed.attempts, replayed.completed_at) == ("queued", 0, None)
    assert (settled.id, settled.status) == (alert, "done")
    assert bench.alerts()[0]["result_json"] == (
        f'{{"resolution": "replayed", "target_task_id": "{task}", "reason": "Again"}}'
    )
    assert bench.do(runs.get, pandora).task_id is None
