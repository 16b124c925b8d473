"""What a land task waits for, and what waits for it."""

import pytest

from pdx.cli import main
from pdx.domain.errors import Invalid
from pdx.store import supersede


def test_a_land_task_is_in_the_repos_scope_and_the_works_chain(bench):
    queued = bench.add(land=True)
    assert queued.task.scope_id.startswith("worktree:")
    assert queued.land.scope_id == f"repo:{bench.repo}"
    assert queued.land.chain_id == queued.task.chain_id


def test_it_waits_for_all_that_triage_spawns_even_off_the_chain(bench):
    queued = bench.add(capability="triage", land=True)
    toil = bench.claim(queued.task)
    here = {"run_id": toil, "scope_id": queued.task.scope_id}
    again = bench.add(land=True, **here)
    assert again.land.id == queued.land.id
    loose = bench.add(chain="none", **here).task
    question = bench.add(run_id=toil, scope_id="global", capability="escalate").task
    bench.complete(queued.task, toil)
    for task in (again.task, question, loose):
        assert not bench.task(queued.land).claimable
        bench.do(task)
    assert bench.task(queued.land).claimable


def test_triage_whose_parts_land_themselves_has_nothing_left_to_land(bench, box):
    whole = bench.add(capability="triage", land=True)
    toil = bench.claim(whole.task)
    part = bench.add(run_id=toil, scope_id=whole.task.scope_id, worktree=True, land=True)
    bench.complete(whole.task, toil)
    bench.do(part.task, {"a.txt": "a"})
    assert not bench.task(whole.land).claimable
    assert bench.land(part.land).status == bench.land(whole.land).status == "done"
    assert box.alerts() == []


def test_a_task_after_one_that_lands_starts_from_the_landed_change(bench):
    first = bench.add(land=True)
    second = bench.add(land=True, after=[first.task.id])
    bench.do(first.task, {"a.txt": "a"})
    assert not bench.task(second.task).claimable
    assert bench.land(first.land).status == "done"
    assert (bench.do(second.task) / "a.txt").exists()


def test_work_that_the_landing_waits_for_cannot_also_wait_for_the_landing(bench):
    whole = bench.add(capability="triage", land=True)
    toil = bench.claim(whole.task)
    inside = bench.add(run_id=toil, scope_id=whole.task.scope_id).task
    outside = bench.add(run_id=toil, after=[inside.id]).task
    bench.complete(whole.task, toil)
    bench.do(inside)
    bench.do(outside)
    assert bench.task(whole.land).claimable


def test_a_replayed_landing_waits_for_the_fix_queued_in_its_worktree(bench):
    queued = bench.add(land=True)
    path = bench.do(queued.task)
    assert bench.land(queued.land).status == "failed"
    fix = bench.add(directory=path).task
    assert not bench.replay(queued.land).claimable
    bench.do(fix, {"a.txt": "a"})
    assert bench.land(queued.land).status == "done"


def test_the_replacement_of_a_land_task_lands_the_same_worktree(bench):
    queued = bench.add(land=True)
    bench.do(queued.task, {"a.txt": "a"})
    toil = bench.start("toil", queued.land.scope_id)
    with bench.store.write() as tx:
        supersede.supersede(tx, run_id=toil, task_id=queued.land.id, reason="Again.", body="Land.")
    bench.land(queued.land)
    assert (bench.repo / "a.txt").exists()


def test_a_land_task_with_no_worktree_is_refused(bench):
    with pytest.raises(Invalid, match="needs a worktree"):
        bench.add(capability="land")


def test_a_repeated_key_plans_no_second_worktree(bench, box):
    first = bench.add(land=True, intake_key="k")
    assert bench.add(land=True, intake_key="k").task.id == first.task.id
    assert len(box.sql("SELECT * FROM worktrees")) == 1


def test_a_landing_behind_cancelled_work_raises_one_alert_whose_fix_lands_it(bench, box, capsys):
    triage = bench.add(capability="triage", land=True)
    toil = bench.claim(triage.task)
    mistake, real = (bench.add(run_id=toil, scope_id=triage.task.scope_id).task for _ in "ab")
    bench.cancel(mistake)
    bench.complete(triage.task, toil)
    bench.do(real, {"a.txt": "a"})
    reason = f"1 commit has not landed, because {mistake.id} was cancelled"
    assert bench.sweep() == bench.sweep() == [reason]
    [alert] = box.alerts()
    for line in alert["body"].split("`")[1::2]:
        assert main.run("pdx", line.split()[1:]) == 0, capsys.readouterr()
    bench.land(triage.land)
    assert (bench.repo / "a.txt").exists()


def test_an_earlier_landing_does_not_vouch_for_later_work_with_no_commits(bench, box):
    first = bench.add(land=True)
    path = bench.do(first.task, {"a.txt": "a"})
    bench.land(first.land)
    box.sql("UPDATE tasks SET completed_at = '2000-01-01' WHERE id = ?", first.land.id)
    second = bench.add(directory=path, land=True)
    bench.do(second.task)
    assert bench.land(second.land).status == "failed"
    assert "no commits" in box.alerts()[0]["body"]
