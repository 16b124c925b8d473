from contextlib import suppress

import pytest

from pdx.domain import ids
from pdx.domain.errors import IdCollision, Invalid, NotFound
from pdx.domain.records import SYSTEM_RUN, Edge
from pdx.store import claims, enqueue, supersede
from pdx.store.graph import edges
from pdx.store.records import runs, tasks
from pdx.store.supervision import launches
from tests.support.store import Bench


def test_a_follow_up_waits_for_the_held_task_and_joins_its_chain(bench):
    first = bench.add()
    run, *_ = bench.claim()
    queued = bench.enqueue("design", by=run)
    assert queued.chain == {
        "policy": "auto",
        "applied": "depends_on_held",
        "held_task_id": first,
        "source_task_id": None,
        "source_kind": None,
        "implicit_dependency_ids": [first],
        "final_dependency_ids": [first],
    }
    assert (queued.task.chain_id, queued.task.depth, queued.task.claimable) == (first, 1, False)

    asked = bench.enqueue("escalate", by=run)
    assert (asked.chain["source_task_id"], asked.chain["source_kind"]) == (first, "chain_source")
    assert bench.do(edges.outgoing, asked.task.id) == [Edge("about", first)]
    assert asked.task.claimable

    other = bench.add()
    assert bench.enqueue(by=run, chain="none").task.chain_id == first
    assert bench.enqueue(by=run, after=[other]).task.chain_id == other


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"capability": "desing"}, Invalid, "No role claims.*Did you mean 'design'"),
        ({"capability": "intake"}, Invalid, "toil may not enqueue"),
        ({"capability": "execute"}, Invalid, "repo or worktree"),
        ({"title": " \n"}, Invalid, "title is empty"),
        ({"body": ""}, Invalid, "body is empty"),
        ({"body": "é" * 51}, Invalid, "limits.body_bytes"),
        ({"scope_id": "repo:/nowhere"}, NotFound, "scope upsert"),
        ({"after": ["task_none"]}, NotFound, "task_none"),
        ({"about": ""}, NotFound, "no task"),
        ({"after": ["held"]}, Invalid, "duplicate.*--chain none"),
        ({"after": ["other", "other"]}, Invalid, "duplicate"),
        ({"capability": "escalate", "about": "other"}, Invalid, "only one about"),
        ({"repair": "other"}, Invalid, "Only pdx"),
    ],
)
def test_a_refused_enqueue_stores_nothing(tmp_path, options, error, message):
    bench = Bench(tmp_path, max_body_bytes=100)
    known = {"held": bench.add(), "other": bench.add()}
    run, *_ = bench.claim()
    for name, value in options.items():
        if name == "after":
            options = {**options, name: [known.get(id, id) for id in value]}
        elif name in ("about", "repair"):
            options = {**options, name: known.get(value, value)}
    before = bench.dump()
    with pytest.raises(error, match=message):
        bench.add(by=run, **options)
    assert bench.dump() == before


def test_a_cycle_leaves_nothing_even_if_the_caller_carries_on(bench):
    root = bench.add()
    gated = bench.add(gate_on=[root])
    before = bench.dump()
    given = {"scope_id": "global", "capability": "triage", "title": "t", "body": "b"}
    with bench.store.write() as tx, suppress(Invalid):
        enqueue.enqueue(tx, run_id=SYSTEM_RUN, origin="person", after=[root, gated], **given)
    assert bench.dump() == before


def test_the_intake_queue_is_bounded_and_a_key_repeats(tmp_path):
    bench = Bench(tmp_path, max_queued_intake=2)
    first = bench.add("intake", origin="intake", intake_key="a")
    bench.add("intake", origin="intake")
    with pytest.raises(Invalid, match=r"limits\.queued_intake"):
        bench.add("intake", origin="intake")
    again = bench.enqueue("intake", origin="intake", intake_key="a")
    assert (again.task.id, again.repeated) == (first, True)
    bench.finish("intake")
    bench.add("intake", origin="intake")
    assert bench.enqueue("intake").task.origin == "person"


def test_at_the_depth_cap_one_alert_outlives_the_refusals(tmp_path):
    bench = Bench(tmp_path, max_chain_depth=2)
    root = bench.add()
    for _ in range(2):
        grant = bench.claim()
        bench.add(by=grant[0])
        bench.do(claims.complete, *grant, {})
    grant = bench.claim()
    for chain in ("auto", "none"):
        with pytest.raises(Invalid, match=r"limits\.chain_depth"):
            bench.add(by=grant[0], chain=chain)
    (alert,) = bench.alerts()
    assert alert["kind"] == "chain_limit"
    assert f"graph inspect --task {root}" in alert["body"]
    assert len(bench.sql("SELECT id FROM tasks WHERE capability = 'triage'")) == 3

    assert bench.enqueue("escalate", by=grant[0]).task.chain_id == root
    assert bench.enqueue(after=[grant[1]]).task.depth == 0
    bench.do(claims.fail, *grant, "Stuck")
    assert [alert["kind"] for alert in bench.alerts()] == ["chain_limit", "task_failed"]


def test_the_size_cap_counts_only_what_agents_made(tmp_path):
    bench = Bench(tmp_path, max_chain_tasks=2)
    root = bench.add()
    run, *_ = bench.claim()
    pandora = bench.run("pandora")
    for author in (None, None, None, pandora, pandora, pandora):
        bench.add(by=author, after=[root])
    made = [bench.add(by=run), bench.add(by=run, chain="none")]
    with pytest.raises(Invalid, match=r"limits\.chain_tasks"):
        bench.add(by=run)
    with pytest.raises(Invalid, match=r"limits\.chain_tasks"):
        bench.do(supersede.supersede, run_id=run, task_id=made[0], reason="Redo", body="b")
    assert len(bench.alerts()) == 1


def test_a_launched_agent_is_capped_before_its_claim_and_after_it(tmp_path):
    bench = Bench(tmp_path, max_chain_depth=0)
    task, run = bench.add(), bench.run()
    bench.do(
        launches.intend, bench.do(runs.get, run), capability="triage", name="n", for_task_id=task
    )
    with pytest.raises(Invalid, match=r"limits\.chain_depth"):
        bench.add(by=run)
    bench.do(claims.complete, *bench.claim(run=run), {})
    with pytest.raises(Invalid, match=r"limits\.chain_depth"):
        bench.add(by=run)


def test_an_id_is_found_by_any_unique_prefix(bench, monkeypatch):
    names = iter(["task_oak-elm-sea", "task_oak-elm-seal", "task_oak-elm-sea", "task_tarn-a-b"])
    monkeypatch.setattr(ids, "new", lambda _: next(names, "task_tarn-a-b"))
    short, _, tarn = bench.add(), bench.add(), bench.add()
    for prefix, id in {short: short, "oak-elm-sea": short, "ta": tarn, "task_t": tarn}.items():
        assert bench.do(tasks.resolve, prefix).id == id
    with pytest.raises(Invalid, match="more than one"):
        bench.do(tasks.resolve, "oak")
    with pytest.raises(NotFound):
        bench.do(tasks.resolve, "%")
    with pytest.raises(IdCollision):
        bench.add()
