"""What a land task waits for, and what waits for it."""

import pytest

from pdx.cli import main
from pdx.domain.errors import Invalid
from pdx.store import supersede


def test_a_land_task_is_in_the_repos_scope_and_the_works_chain(driver):
    queued = driver.add(land=True)
    assert queued.task.scope_id.startswith("worktree:")
    assert queued.land.scope_id == f"repo:{driver.repo}"
    assert queued.land.chain_id == queued.task.chain_id


def test_it_waits_for_all_that_triage_spawns_even_off_the_chain(driver):
    queued = driver.add(capability="triage", land=True)
    toil = driver.claim(queued.task)
    here = {"run_id": toil, "scope_id": queued.task.scope_id}
    again = driver.add(land=True, **here)
    assert again.land.id == queued.land.id
    loose = driver.add(chain="none", **here).task
    question = driver.add(run_id=toil, scope_id="global", capability="escalate").task
    driver.complete(queued.task, toil)
    for task in (again.task, question, loose):
        assert not driver.task(queued.land).claimable
        driver.do(task)
    assert driver.task(queued.land).claimable


def test_triage_whose_parts_land_themselves_has_nothing_left_to_land(driver, box):
    whole = driver.add(capability="triage", land=True)
    toil = driver.claim(whole.task)
    part = driver.add(run_id=toil, scope_id=whole.task.scope_id, worktree=True, land=True)
    driver.complete(whole.task, toil)
    driver.do(part.task, {"a.txt": "a"})
    assert not driver.task(whole.land).claimable
    assert driver.land(part.land).status == driver.land(whole.land).status == "done"
    assert box.alerts() == []


def test_a_task_after_one_that_lands_starts_from_the_landed_change(driver):
    first = driver.add(land=True)
    second = driver.add(land=True, after=[first.task.id])
    driver.do(first.task, {"a.txt": "a"})
    assert not driver.task(second.task).claimable
    assert driver.land(first.land).status == "done"
    assert (driver.do(second.task) / "a.txt").exists()


def test_work_that_the_landing_waits_for_cannot_also_wait_for_the_landing(driver):
    whole = driver.add(capability="triage", land=True)
    toil = driver.claim(whole.task)
    inside = driver.add(run_id=toil, scope_id=whole.task.scope_id).task
    outside = driver.add(run_id=toil, after=[inside.id]).task
    driver.complete(whole.task, toil)
    driver.do(inside)
    driver.do(outside)
    assert driver.task(whole.land).claimable


def test_a_replayed_landing_waits_for_the_fix_queued_in_its_worktree(driver):
    queued = driver.add(land=True)
    path = driver.do(queued.task)
    assert driver.land(queued.land).status == "failed"
    fix = driver.add(directory=path).task
    assert not driver.replay(queued.land).claimable
    driver.do(fix, {"a.txt": "a"})
    assert driver.land(queued.land).status == "done"


def test_the_replacement_of_a_land_task_lands_the_same_worktree(driver):
    queued = driver.add(land=True)
    driver.do(queued.task, {"a.txt": "a"})
    toil = driver.start("toil", queued.land.scope_id)
    with driver.store.write() as tx:
        supersede.supersede(tx, run_id=toil, task_id=queued.land.id, reason="Again.", body="Land.")
    driver.land(queued.land)
    assert (driver.repo / "a.txt").exists()


def test_a_land_task_with_no_worktree_is_refused(driver):
    with pytest.raises(Invalid, match="needs a worktree"):
        driver.add(capability="land")


def test_a_repeated_key_plans_no_second_worktree(driver, box):
    first = driver.add(land=True, intake_key="k")
    assert driver.add(land=True, intake_key="k").task.id == first.task.id
    assert len(box.sql("SELECT * FROM worktrees")) == 1


def test_a_landing_behind_cancelled_work_raises_one_alert_whose_fix_lands_it(driver, box, capsys):
    triage = driver.add(capability="triage", land=True)
    toil = driver.claim(triage.task)
    mistake, real = (driver.add(run_id=toil, scope_id=triage.task.scope_id).task for _ in "ab")
    driver.cancel(mistake)
    driver.complete(triage.task, toil)
    driver.do(real, {"a.txt": "a"})
    reason = f"1 commit has not landed, because {mistake.id} was cancelled"
    assert driver.sweep() == driver.sweep() == [reason]
    [alert] = box.alerts()
    for line in alert["body"].split("`")[1::2][:2]:
        assert main.run("pdx", line.split()[1:]) == 0, capsys.readouterr()
    driver.land(triage.land)
    assert (driver.repo / "a.txt").exists()


def test_an_earlier_landing_does_not_vouch_for_later_work_with_no_commits(driver, box):
    first = driver.add(land=True)
    path = driver.do(first.task, {"a.txt": "a"})
    driver.land(first.land)
    box.sql("UPDATE tasks SET completed_at = '2000-01-01' WHERE id = ?", first.land.id)
    second = driver.add(directory=path, land=True)
    driver.do(second.task)
    assert driver.land(second.land).status == "failed"
    assert "no commits" in box.alerts()[0]["body"]
