import pytest

from pdx.domain.errors import Invalid
from pdx.domain.records import SYSTEM_RUN, Edge, Member
from pdx.store import claims, repair, supersede
from pdx.store.graph import branches, edges, gate_edges
from pdx.store.records import scopes


def replace(bench, task, **options):
    given = {"run_id": bench.run(), "reason": "Better", "body": "Again.", **options}
    return bench.do(supersede.supersede, task_id=task, **given)


def test_a_gate_waits_for_the_whole_branch_and_its_replacements(bench):
    root = bench.add()
    review = bench.add("review", gate_on=[root])
    bench.finish()
    assert bench.task(review).claimable
    child = bench.add(after=[root])
    assert (bench.do(gate_edges.to, root).state, bench.task(review).claimable) == ("open", False)
    bench.fail()
    assert bench.do(gate_edges.to, root).state == "broken"
    better = replace(bench, child).task.id
    assert bench.finish() == better
    assert not bench.task(review).claimable
    alert = bench.finish("escalate")

    assert bench.claim("review")[1] == review
    members = [(root, root, "done"), (alert, alert, "done"), (child, better, "done")]
    assert bench.do(gate_edges.of, review)[0].members == [Member(*member) for member in members]
    snapshot = bench.sql(
        "SELECT member_task_id, canonical_task_id, status_at_release "
        "FROM task_gate_release_members ORDER BY rowid"
    )
    assert [tuple(row.values()) for row in snapshot] == members


def test_late_growth_is_refused_while_anything_relies_on_the_gate(bench):
    root = bench.add()
    review = bench.add("review", gate_on=[root])
    follower = bench.add("design", after=[review])
    bench.finish()
    grant = bench.claim("review")
    with pytest.raises(Invalid, match=f"Late growth.*{review} still"):
        bench.add(after=[root])
    bench.do(claims.complete, *grant, {})
    with pytest.raises(Invalid, match=f"Late growth.*{follower} still"):
        bench.add(about=root)
    bench.finish("design")

    late = bench.add(after=[root])
    replace(bench, late)
    assert [
        (m["mutation_kind"], m["edge_task_id"], m["superseded_task_id"], m["gate_claim_sequence"])
        for m in bench.do(gate_edges.markers, review)
    ] == [("edge_inserted", late, None, 1), ("supersession", None, late, 1)]


def test_late_growth_never_keeps_out_a_repair_alert(bench):
    root = bench.add()
    review = bench.add("review", gate_on=[root])
    bench.finish()
    bench.fail("review")
    bench.finish("escalate")
    late = bench.add(after=[root])
    assert not bench.do(repair.replay_by_person, review, "Again").claimable
    assert bench.fail() == late
    assert bench.do(edges.outgoing, bench.alerts()[-1]["id"]) == [Edge("repair", late)]


def test_a_cycle_through_two_gates_is_refused(bench):
    left, right = bench.add(), bench.add()
    child = bench.add(after=[left], gate_on=[right])
    with pytest.raises(Invalid, match="cycle"):
        bench.add(after=[right], gate_on=[left])
    with pytest.raises(Invalid, match="belong to its branch"):
        bench.add(after=[child], gate_on=[left])


def test_a_queued_task_can_gain_a_gate(bench):
    first, second = bench.add(), bench.add()
    for _ in "12":
        bench.do(branches.add_gate_edge, first, second, SYSTEM_RUN)
    with pytest.raises(Invalid, match="cycle"):
        bench.do(branches.add_gate_edge, second, first, SYSTEM_RUN)
    assert [bench.finish(), bench.finish()] == [second, first]


def test_a_replacement_inherits_and_takes_over_the_dependents(bench, tmp_path):
    before = bench.add()
    old = bench.add("design", title="Sketch it", after=[before])
    waiting, cancelled = bench.add(gate_on=[old]), bench.add(after=[old])
    bench.do(repair.cancel, SYSTEM_RUN, cancelled, "Not now")
    with pytest.raises(Invalid, match="must stay in global"):
        replace(bench, old, scope_id=bench.do(scopes.upsert, "repo", tmp_path).id)
    with pytest.raises(Invalid, match="war may not enqueue"):
        replace(bench, old, run_id=bench.run("war"))

    done = replace(bench, old)
    new = done.task
    assert (new.title, new.capability, new.chain_id) == ("Sketch it", "design", before)
    assert (done.retargeted, bench.task(old).status) == ([waiting], "cancelled")
    assert bench.do(edges.unresolved, new.id) == [before]
    for act in (lambda: replace(bench, old), lambda: bench.add(after=[old])):
        with pytest.raises(Invalid, match=f"Use its replacement, {new.id}"):
            act()
    bench.do(repair.replay_by_person, cancelled, "Now")
    assert bench.do(edges.unresolved, cancelled) == [new.id]
