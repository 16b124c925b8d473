import pytest

from pdx.domain.errors import Invalid, NoClaimableWork, StaleToken
from pdx.domain.roles import ArtifactRule
from pdx.store import claims
from pdx.store.graph import artifacts, queue
from pdx.store.records import events, runs, scopes, tasks
from pdx.store.supervision import endings


def test_tasks_of_one_second_are_claimed_in_the_order_queued(bench):
    queued = [bench.add() for _ in range(12)]
    assert [bench.finish() for _ in queued] == queued


def test_a_claim_needs_a_live_run_of_the_right_role_and_scope(bench, tmp_path):
    bench.add()
    elsewhere = bench.run("toil", bench.do(scopes.upsert, "repo", tmp_path).id)
    ended = bench.do(endings.cleanup, bench.run(), "Gone").id
    for run, message in {bench.run("envy"): "may not", elsewhere: "sits in", ended: "live"}.items():
        with pytest.raises(Invalid, match=message):
            bench.claim(run=run)
    assert bench.claim(run=bench.run(run_id=ended))[0] == ended


def test_a_parked_task_is_passed_over(bench):
    parked, other = bench.add(), bench.add()
    bench.do(tasks.park, parked, "Waiting for a review")
    assert bench.finish() == other
    assert bench.do(queue.ready) == []
    with pytest.raises(NoClaimableWork):
        bench.claim()
    bench.do(tasks.park, parked, None)
    assert bench.finish() == parked


def test_ready_gives_the_head_of_each_queue_oldest_first(bench, tmp_path):
    repo = bench.do(scopes.upsert, "repo", tmp_path).id
    heads = [bench.add("triage", scope_id=repo), bench.add("triage"), bench.add("design")]
    bench.add("triage")
    bench.add("review", after=heads[:1])
    assert [entry.task_id for entry in bench.do(queue.ready)] == heads
    assert [bench.do(queue.count_ready, "global", "triage", most) for most in (1, 9)] == [1, 2]


@pytest.mark.parametrize("same_run", [False, True])
def test_late_writes_of_an_earlier_claim_change_nothing(bench, same_run):
    bench.add()
    run, task, token = bench.claim()
    note = bench.do(artifacts.add, run, task, token, "note", "A note", "")
    bench.do(endings.cleanup, run, "Presumed gone")
    bench.claim(run=bench.run(run_id=run) if same_run else None)
    before = bench.dump()
    for write, *arguments in [
        (claims.heartbeat, task, token),
        (claims.complete, task, token, {}),
        (claims.fail, task, token, "Late"),
        (artifacts.add, task, token, "note", "Late", ""),
        (artifacts.reject, note.id, token, "Late"),
    ]:
        with pytest.raises(StaleToken):
            bench.do(write, run, *arguments)
    assert bench.dump() == before


def test_completion_needs_each_required_artifact_active(bench):
    contract = [
        ArtifactRule("triage", "plan", True, "Plan", "Steps"),
        ArtifactRule("triage", "note", False, "Note", "Anything"),
        ArtifactRule("design", "sketch", True, "Sketch", "Lines"),
    ]
    bench.add()
    run, task, token = grant = bench.claim()
    first = bench.do(artifacts.add, *grant, "plan", "First", "")
    assert bench.do(artifacts.reject, run, first.id, token, "Wrong").rejected_by_run_id == run
    with pytest.raises(Invalid, match="already rejected"):
        bench.do(artifacts.reject, run, first.id, token, "Wrong")
    with pytest.raises(Invalid, match=r"missing required artifacts: plan\."):
        bench.do(claims.complete, *grant, {}, contract)
    with pytest.raises(Invalid, match="lower_snake_case"):
        bench.do(artifacts.add, *grant, "plan\n", "Second", "")
    second = bench.do(artifacts.add, *grant, "plan", "Second", "")
    with pytest.raises(Invalid, match="JSON"):
        bench.do(claims.complete, *grant, {"score": float("nan")}, contract)
    assert bench.do(claims.complete, *grant, {}, contract).status == "done"
    assert bench.do(artifacts.listing, task, active_only=True) == [second]
    ended = bench.do(runs.get, run)
    assert (ended.status, ended.task_id, ended.last_task_id) == ("live", None, task)


def test_pruning_takes_old_heartbeats_but_no_change_of_status(bench):
    bench.add()
    grant = bench.claim()
    assert [bench.do(claims.heartbeat, *grant) for _ in "12"] == ["running", "running"]
    assert bench.do(claims.heartbeat, grant[0]) == "live"
    assert bench.do(events.prune) == 0
    bench.clock.advance(30 * events.DAY)
    assert bench.do(events.prune) == 2
    kept = [event["payload"]["status"] for event in bench.do(events.tail)]
    assert (kept, bench.do(events.pruned_before)) == (["queued", "claimed", "running"], None)
    assert bench.do(events.prune, keep_days=7) == 3
    assert bench.do(events.pruned_before) == bench.clock() - 7 * events.DAY
