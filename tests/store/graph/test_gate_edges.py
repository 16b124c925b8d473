import pytest

from pdx.domain.errors import Invalid
from pdx.domain.records import SYSTEM_RUN, Edge, Member
from pdx.store import claims, repair, supersede
from pdx.store.graph import branches, edges, gate_edges
from pdx.store.records import scopes


def replace(driver, task, **options):
    given = {"run_id": driver.run(), "reason": "Better", "body": "Again.", **options}
    return driver.do(supersede.supersede, task_id=task, **given)


def test_a_gate_waits_for_the_whole_branch_and_its_replacements(driver):
    root = driver.add()
    review = driver.add("review", gate_on=[root])
    driver.finish()
    assert driver.task(review).claimable
    child = driver.add(after=[root])
    assert (driver.do(gate_edges.to, root).state, driver.task(review).claimable) == ("open", False)
    driver.fail()
    assert driver.do(gate_edges.to, root).state == "broken"
    better = replace(driver, child).task.id
    assert not driver.task(review).claimable
    assert driver.finish() == better
    alert = driver.alerts()[0]["id"]

    assert driver.claim("review")[1] == review
    members = [(root, root, "done"), (alert, alert, "done"), (child, better, "done")]
    members.append((better, better, "done"))
    assert driver.do(gate_edges.of, review)[0].members == [Member(*member) for member in members]
    snapshot = driver.sql(
        "SELECT member_task_id, canonical_task_id, status_at_release "
        "FROM task_gate_release_members ORDER BY rowid"
    )
    assert [tuple(row.values()) for row in snapshot] == members


def test_late_growth_is_refused_while_anything_relies_on_the_gate(driver):
    root = driver.add()
    review = driver.add("review", gate_on=[root])
    follower = driver.add("design", after=[review])
    driver.finish()
    grant = driver.claim("review")
    with pytest.raises(Invalid, match=f"Late growth.*{review} still"):
        driver.add(after=[root])
    driver.do(claims.complete, *grant, {})
    with pytest.raises(Invalid, match=f"Late growth.*{follower} still"):
        driver.add(about=root)
    driver.finish("design")

    late = driver.add(after=[root])
    replace(driver, late)
    assert [
        (m["mutation_kind"], m["edge_task_id"], m["superseded_task_id"], m["gate_claim_sequence"])
        for m in driver.do(gate_edges.markers, review)
    ] == [("edge_inserted", late, None, 1), ("supersession", None, late, 1)]


def test_late_growth_never_keeps_out_a_repair_alert(driver):
    root = driver.add()
    review = driver.add("review", gate_on=[root])
    driver.finish()
    driver.fail("review")
    driver.finish("escalate")
    late = driver.add(after=[root])
    assert not driver.do(repair.replay_by_person, review, "Again").claimable
    assert driver.fail() == late
    assert driver.do(edges.outgoing, driver.alerts()[-1]["id"]) == [Edge("repair", late)]


def test_a_cycle_through_two_gates_is_refused(driver):
    left, right = driver.add(), driver.add()
    child = driver.add(after=[left], gate_on=[right])
    with pytest.raises(Invalid, match="cycle"):
        driver.add(after=[right], gate_on=[left])
    with pytest.raises(Invalid, match="belong to its branch"):
        driver.add(after=[child], gate_on=[left])


def test_a_queued_task_can_gain_a_gate(driver):
    first, second = driver.add(), driver.add()
    for _ in "12":
        driver.do(branches.add_gate_edge, first, second, SYSTEM_RUN)
    with pytest.raises(Invalid, match="cycle"):
        driver.do(branches.add_gate_edge, second, first, SYSTEM_RUN)
    assert [driver.finish(), driver.finish()] == [second, first]


def test_a_replacement_inherits_and_takes_over_the_dependents(driver, tmp_path):
    before = driver.add()
    old = driver.add("design", title="Sketch it", after=[before])
    waiting, cancelled = driver.add(gate_on=[old]), driver.add(after=[old])
    driver.do(repair.cancel, SYSTEM_RUN, cancelled, "Not now")
    with pytest.raises(Invalid, match="must stay in global"):
        replace(driver, old, scope_id=driver.do(scopes.upsert, "repo", tmp_path).id)
    with pytest.raises(Invalid, match="war may not enqueue"):
        replace(driver, old, run_id=driver.run("war"))

    done = replace(driver, old)
    new = done.task
    assert (new.title, new.capability, new.chain_id) == ("Sketch it", "design", before)
    assert (done.retargeted, driver.task(old).status) == ([waiting], "cancelled")
    assert driver.do(edges.unresolved, new.id) == [before]
    for act in (lambda: replace(driver, old), lambda: driver.add(after=[old])):
        with pytest.raises(Invalid, match=f"Use its replacement, {new.id}"):
            act()
    driver.do(repair.replay_by_person, cancelled, "Now")
    assert driver.do(edges.unresolved, cancelled) == [new.id]
