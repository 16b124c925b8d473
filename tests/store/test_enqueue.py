from contextlib import suppress

import pytest

from pdx.domain import ids
from pdx.domain.errors import IdCollision, Invalid, NotFound
from pdx.domain.records import SYSTEM_RUN, Edge
from pdx.store import claims, enqueue, supersede
from pdx.store.graph import edges
from pdx.store.records import runs, tasks
from pdx.store.supervision import launches
from tests.support.store import StoreDriver


def test_a_follow_up_waits_for_the_held_task_and_joins_its_chain(driver):
    first = driver.add()
    run, *_ = driver.claim()
    queued = driver.enqueue("design", by=run)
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

    asked = driver.enqueue("escalate", by=run)
    assert (asked.chain["source_task_id"], asked.chain["source_kind"]) == (first, "chain_source")
    assert driver.do(edges.outgoing, asked.task.id) == [Edge("about", first)]
    assert asked.task.claimable

    other = driver.add()
    assert driver.enqueue(by=run, chain="none").task.chain_id == first
    assert driver.enqueue(by=run, after=[other]).task.chain_id == other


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
    driver = StoreDriver(tmp_path, max_body_bytes=100)
    known = {"held": driver.add(), "other": driver.add()}
    run, *_ = driver.claim()
    for name, value in options.items():
        if name == "after":
            options = {**options, name: [known.get(id, id) for id in value]}
        elif name in ("about", "repair"):
            options = {**options, name: known.get(value, value)}
    before = driver.dump()
    with pytest.raises(error, match=message):
        driver.add(by=run, **options)
    assert driver.dump() == before


def test_a_cycle_leaves_nothing_even_if_the_caller_carries_on(driver):
    root = driver.add()
    gated = driver.add(gate_on=[root])
    before = driver.dump()
    given = {"scope_id": "global", "capability": "triage", "title": "t", "body": "b"}
    with driver.store.write() as tx, suppress(Invalid):
        enqueue.enqueue(tx, run_id=SYSTEM_RUN, origin="person", after=[root, gated], **given)
    assert driver.dump() == before


def test_the_intake_queue_is_bounded_and_a_key_repeats(tmp_path):
    driver = StoreDriver(tmp_path, max_queued_intake=2)
    first = driver.add("intake", origin="intake", intake_key="a")
    driver.add("intake", origin="intake")
    with pytest.raises(Invalid, match=r"limits\.queued_intake"):
        driver.add("intake", origin="intake")
    again = driver.enqueue("intake", origin="intake", intake_key="a")
    assert (again.task.id, again.repeated) == (first, True)
    driver.finish("intake")
    driver.add("intake", origin="intake")
    assert driver.enqueue("intake").task.origin == "person"


def test_at_the_depth_cap_one_alert_outlives_the_refusals(tmp_path):
    driver = StoreDriver(tmp_path, max_chain_depth=2)
    root = driver.add()
    for _ in range(2):
        grant = driver.claim()
        driver.add(by=grant[0])
        driver.do(claims.complete, *grant, {})
    grant = driver.claim()
    for chain in ("auto", "none"):
        with pytest.raises(Invalid, match=r"limits\.chain_depth"):
            driver.add(by=grant[0], chain=chain)
    (alert,) = driver.alerts()
    assert alert["kind"] == "chain_limit"
    assert f"graph inspect --task {root}" in alert["body"]
    assert len(driver.sql("SELECT id FROM tasks WHERE capability = 'triage'")) == 3

    assert driver.enqueue("escalate", by=grant[0]).task.chain_id == root
    assert driver.enqueue(after=[grant[1]]).task.depth == 0
    driver.do(claims.fail, *grant, "Stuck")
    assert [alert["kind"] for alert in driver.alerts()] == ["chain_limit", "task_failed"]


def test_the_size_cap_counts_only_what_agents_made(tmp_path):
    driver = StoreDriver(tmp_path, max_chain_tasks=2)
    root = driver.add()
    run, *_ = driver.claim()
    pandora = driver.run("pandora")
    for author in (None, None, None, pandora, pandora, pandora):
        driver.add(by=author, after=[root])
    made = [driver.add(by=run), driver.add(by=run, chain="none")]
    with pytest.raises(Invalid, match=r"limits\.chain_tasks"):
        driver.add(by=run)
    with pytest.raises(Invalid, match=r"limits\.chain_tasks"):
        driver.do(supersede.supersede, run_id=run, task_id=made[0], reason="Redo", body="b")
    assert len(driver.alerts()) == 1


def test_a_launched_agent_is_capped_before_its_claim_and_after_it(tmp_path):
    driver = StoreDriver(tmp_path, max_chain_depth=0)
    task, run = driver.add(), driver.run()
    driver.do(
        launches.intend, driver.do(runs.get, run), capability="triage", name="n", for_task_id=task
    )
    with pytest.raises(Invalid, match=r"limits\.chain_depth"):
        driver.add(by=run)
    driver.do(claims.complete, *driver.claim(run=run), {})
    with pytest.raises(Invalid, match=r"limits\.chain_depth"):
        driver.add(by=run)


def test_an_id_is_found_by_any_unique_prefix(driver, monkeypatch):
    names = iter(["task_oak-elm-sea", "task_oak-elm-seal", "task_oak-elm-sea", "task_tarn-a-b"])
    monkeypatch.setattr(ids, "new", lambda _: next(names, "task_tarn-a-b"))
    short, _, tarn = driver.add(), driver.add(), driver.add()
    for prefix, id in {short: short, "oak-elm-sea": short, "ta": tarn, "task_t": tarn}.items():
        assert driver.do(tasks.resolve, prefix).id == id
    with pytest.raises(Invalid, match="more than one"):
        driver.do(tasks.resolve, "oak")
    with pytest.raises(NotFound):
        driver.do(tasks.resolve, "%")
    with pytest.raises(IdCollision):
        driver.add()
