import pytest

from pdx.domain.errors import Invalid, NoClaimableWork, StaleToken
from pdx.domain.roles import ArtifactRule
from pdx.store import claims
from pdx.store.graph import artifacts, queue
from pdx.store.records import events, runs, scopes, tasks
from pdx.store.supervision import endings


def test_tasks_of_one_second_are_claimed_in_the_order_queued(driver):
    queued = [driver.add() for _ in range(12)]
    assert [driver.finish() for _ in queued] == queued


def test_a_claim_needs_a_live_run_of_the_right_role_and_scope(driver, tmp_path):
    driver.add()
    elsewhere = driver.run("toil", driver.do(scopes.upsert, "repo", tmp_path).id)
    ended = driver.do(endings.cleanup, driver.run(), "Gone").id
    for run, message in {
        driver.run("envy"): "may not",
        elsewhere: "sits in",
        ended: "live",
    }.items():
        with pytest.raises(Invalid, match=message):
            driver.claim(run=run)
    assert driver.claim(run=driver.run(run_id=ended))[0] == ended


def test_a_parked_task_is_passed_over(driver):
    parked, other = driver.add(), driver.add()
    driver.do(tasks.park, parked, "Waiting for a review")
    assert driver.finish() == other
    assert driver.do(queue.ready) == []
    with pytest.raises(NoClaimableWork):
        driver.claim()
    driver.do(tasks.park, parked, None)
    assert driver.finish() == parked


def test_ready_gives_the_head_of_each_queue_oldest_first(driver, tmp_path):
    repo = driver.do(scopes.upsert, "repo", tmp_path).id
    heads = [driver.add("triage", scope_id=repo), driver.add("triage"), driver.add("design")]
    driver.add("triage")
    driver.add("review", after=heads[:1])
    assert [entry.task_id for entry in driver.do(queue.ready)] == heads
    assert [driver.do(queue.count_ready, "global", "triage", most) for most in (1, 9)] == [1, 2]


@pytest.mark.parametrize("same_run", [False, True])
def test_late_writes_of_an_earlier_claim_change_nothing(driver, same_run):
    driver.add()
    run, task, token = driver.claim()
    note = driver.do(artifacts.add, run, task, token, "note", "A note", "")
    driver.do(endings.cleanup, run, "Presumed gone")
    driver.claim(run=driver.run(run_id=run) if same_run else None)
    before = driver.dump()
    for write, *arguments in [
        (claims.heartbeat, task, token),
        (claims.complete, task, token, {}),
        (claims.fail, task, token, "Late"),
        (artifacts.add, task, token, "note", "Late", ""),
        (artifacts.reject, note.id, token, "Late"),
    ]:
        with pytest.raises(StaleToken):
            driver.do(write, run, *arguments)
    assert driver.dump() == before


def test_completion_needs_each_required_artifact_active(driver):
    contract = [
        ArtifactRule("triage", "plan", True, "Plan", "Steps"),
        ArtifactRule("triage", "note", False, "Note", "Anything"),
        ArtifactRule("design", "sketch", True, "Sketch", "Lines"),
    ]
    driver.add()
    run, task, token = grant = driver.claim()
    first = driver.do(artifacts.add, *grant, "plan", "First", "")
    assert driver.do(artifacts.reject, run, first.id, token, "Wrong").rejected_by_run_id == run
    with pytest.raises(Invalid, match="already rejected"):
        driver.do(artifacts.reject, run, first.id, token, "Wrong")
    with pytest.raises(Invalid, match=r"missing required artifacts: plan\."):
        driver.do(claims.complete, *grant, {}, contract)
    with pytest.raises(Invalid, match="lower_snake_case"):
        driver.do(artifacts.add, *grant, "plan\n", "Second", "")
    second = driver.do(artifacts.add, *grant, "plan", "Second", "")
    with pytest.raises(Invalid, match="JSON"):
        driver.do(claims.complete, *grant, {"score": float("nan")}, contract)
    assert driver.do(claims.complete, *grant, {}, contract).status == "done"
    assert driver.do(artifacts.listing, task, active_only=True) == [second]
    ended = driver.do(runs.get, run)
    assert (ended.status, ended.task_id, ended.last_task_id) == ("live", None, task)


def test_pruning_takes_old_heartbeats_but_no_change_of_status(driver):
    driver.add()
    grant = driver.claim()
    assert [driver.do(claims.heartbeat, *grant) for _ in "12"] == ["running", "running"]
    assert driver.do(claims.heartbeat, grant[0]) == "live"
    assert driver.do(events.prune) == 0
    driver.clock.advance(30 * events.DAY)
    assert driver.do(events.prune) == 2
    kept = [event["payload"]["status"] for event in driver.do(events.tail)]
    assert (kept, driver.do(events.pruned_before)) == (["queued", "claimed", "running"], None)
    assert driver.do(events.prune, keep_days=7) == 3
    assert driver.do(events.pruned_before) == driver.clock() - 7 * events.DAY
