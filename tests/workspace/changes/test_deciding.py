"""Landing held, failed and kept work, and sending it back."""

import pytest

from pdx.domain.errors import Invalid
from pdx.store import claims
from pdx.store.records import tasks
from pdx.store.supervision import endings
from pdx.workspace import land_tasks, worktrees
from pdx.workspace.changes import deciding


def send_back(driver, task, comment="", **more):
    return deciding.send_back(driver.store, driver.config, task.id, comment, **more)


def unfinished(driver):
    return driver.box.sql("SELECT title FROM tasks WHERE status NOT IN ('done', 'cancelled')")


def on_trunk(driver):
    return driver.git("ls-tree", "--name-only", "main").split()


def conflicting(driver, **flags):
    queued = driver.add(land=True, **flags)
    driver.do(queued.task, {"a.txt": "ours\n"})
    driver.commit(driver.repo, {"a.txt": "theirs\n"})
    assert driver.land(queued.land).status == "failed"
    return queued.land


def resolve(driver, land):
    path = driver.worktree_of(land).path
    driver.box.git(path, "merge", "-s", "ours", "--no-edit", "main")
    driver.do(driver.ready("execute"))
    driver.drain()


def test_work_that_is_sent_back_is_changed_in_its_worktree_and_held_again(driver):
    land = driver.held()
    sent = send_back(driver, land, "Add b too")
    assert sent.task.scope_id == driver.worktree_of(land).scope_id
    assert sent.is_held
    assert "Add b too" in driver.box.task(sent.task.id)["body"]
    assert driver.holding() == []
    with pytest.raises(Invalid, match="not finished"):
        driver.release(land)
    driver.do(sent.task, {"b": "b"})
    driver.drain()
    assert on_trunk(driver) == ["README.md"]
    driver.release(sent.task)
    driver.drain()
    assert on_trunk(driver) == ["README.md", "a.txt", "b"]
    assert unfinished(driver) == driver.sweep() == []


def test_sending_it_back_takes_back_a_release(driver):
    land = driver.held()
    driver.release(land)
    driver.do(send_back(driver, land, "Think again").task)
    driver.drain()
    assert len(driver.holding()) == 1


def test_held_work_needs_a_comment_and_only_pandora_may_send_it_back(driver):
    land = driver.held()
    with pytest.raises(Invalid, match="comment is empty"):
        send_back(driver, land, " ")
    with pytest.raises(Invalid, match="Only a person or Pandora"):
        send_back(driver, land, "No", run_id=driver.start("toil", "global"))
    assert len(driver.holding()) == 1
    sent = send_back(driver, land, "No", run_id=driver.start("pandora", "global"))
    assert driver.box.task(sent.task.id)["body"].startswith("Pandora has sent back")


@pytest.mark.parametrize("command", ["land", "send back"])
def test_a_conflict_is_really_repaired_though_mend_is_off(driver, command):
    land = conflicting(driver)
    with driver.store.read() as tx:
        assert land_tasks.repair_command(tx, land) == f"pdx land {land.id}"
    driver.release(land) if command == "land" else send_back(driver, land)
    driver.drain()
    assert "merge conflict" in driver.box.task(driver.ready("execute").id)["body"]
    resolve(driver, land)
    assert driver.git("show", "main:a.txt") == "ours"
    assert unfinished(driver) == driver.sweep() == []


def test_a_landing_that_fails_again_after_a_mend_says_so(driver):
    land = conflicting(driver)
    send_back(driver, land)
    driver.do(driver.ready("execute"))
    assert driver.land(land).status == "failed"
    assert "repaired 1 time before" in driver.box.alerts()[-1]["body"]


def test_a_failure_that_was_fixed_by_hand_needs_no_model(driver):
    land = conflicting(driver)
    driver.box.git(driver.worktree_of(land).path, "merge", "-s", "ours", "--no-edit", "main")
    assert driver.release(land) == ["retried"]
    assert driver.land(land).status == "done"
    assert len(driver.box.sql("SELECT 1 FROM tasks WHERE capability = 'execute'")) == 1


def test_each_request_pays_for_one_mend(driver):
    land = conflicting(driver)
    driver.release(land)
    driver.drain()
    driver.do(driver.ready("execute"))
    assert driver.land(land).status == "failed"


def test_repairing_held_work_does_not_release_it(driver):
    land = conflicting(driver, hold=True)
    driver.release(land)
    driver.drain()
    resolve(driver, land)
    assert len(driver.holding()) == 1


def test_loose_files_go_to_war_only_when_the_person_asks(driver):
    driver.configure(mend=2)
    land = driver.finished()
    (driver.worktree_of(land).path / "loose").write_text("l")
    assert driver.land(land).status == "failed"
    driver.release(land)
    driver.drain()
    driver.do(driver.ready("execute"), {"loose": "l"})
    assert driver.land(land).status == "done"


def test_a_landing_that_had_nothing_is_for_dropping(driver):
    queued = driver.add(land=True)
    driver.do(queued.task)
    assert driver.land(queued.land).status == "failed"
    with driver.store.read() as tx:
        assert land_tasks.repair_command(tx, queued.land) == f"pdx task drop {queued.land.id}"
    with pytest.raises(Invalid, match=r"no change to land.*pdx task drop"):
        driver.release(queued.task)


@pytest.mark.parametrize("why", ["no --land", "cancelled", "removed", "failed", "stranded"])
def test_kept_work_lands_in_one_step(driver, why):
    driver.configure(hold=True)
    queued = driver.add(worktree=True, land=why not in ("no --land", "removed"))
    war = driver.claim(queued.task)
    driver.commit(driver.worktree(queued.task).path, {"a": "a"})
    if why in ("failed", "stranded"):
        with driver.store.write() as tx:
            claims.fail(tx, war, queued.task.id, tasks.get(tx, queued.task.id).fencing_token, "No")
        driver.end(war)
    else:
        driver.complete(queued.task, war)
    if why in ("cancelled", "stranded"):
        driver.cancel(queued.land if why == "cancelled" else queued.task)
    assert len(driver.sweep()) == 1
    if why == "removed":
        worktrees.remove(driver.store, driver.config, driver.worktree(queued.task))

    assert driver.release(queued.task) == ["queued"]
    assert driver.release(queued.task) == ["under_way"]
    driver.drain()
    assert on_trunk(driver) == ["README.md", "a"]
    assert unfinished(driver) == driver.sweep() == []


def test_kept_work_that_is_sent_back_does_not_land_unasked(driver):
    queued = driver.add(worktree=True)
    driver.do(queued.task, {"a": "a"})
    driver.do(send_back(driver, queued.task, "More").task, {"b": "b"})
    driver.drain()
    assert len(driver.holding()) == 1


def test_one_that_cannot_land_stops_them_all(driver):
    landed = driver.finished("Other", {"b": "b"})
    land = driver.held()
    with pytest.raises(Invalid, match=f"already landed. To take it back: pdx undo {landed.id}"):
        driver.release(land, landed)
    assert len(driver.holding()) == 1


def test_work_with_no_worktree_is_refused(driver):
    with pytest.raises(Invalid, match="has no change of its own"):
        driver.release(driver.add().task)


@pytest.mark.parametrize("flags", [{}, {"land": True}])
def test_a_request_that_was_split_stands_for_all_its_parts(driver, flags):
    asked, parts = driver.split(["a", "b"], hold=True, **flags)
    with pytest.raises(Invalid, match=r"has 2 changes. Name one"):
        send_back(driver, asked, "Which?")
    assert driver.release(asked) == ["released"] * 2
    driver.drain()
    assert driver.statuses(*parts) == ["done"] * 2
    assert unfinished(driver) == []


def test_what_waited_for_a_cancelled_landing_goes_on_once_it_is_landed_after_all(driver):
    land = driver.held()
    later = driver.add("Later", after=[land.id]).task
    driver.cancel(land)
    driver.release(land)
    driver.drain()
    assert driver.task(later).claimable


def test_unfinished_work_that_is_sent_back_keeps_what_was_asked(driver, box):
    queued = driver.add("Add a", land=True, body="In capitals.")
    run_id = driver.claim(queued.task)
    with driver.store.write() as tx:
        endings.interrupt(tx, run_id, "killed")
    sent = deciding.send_back(driver.store, driver.config, queued.task.id, "Try again")
    command = box.task(sent.task.id)["body"].rpartition("Read it: ")[2]
    assert "In capitals." in box.run(*command.split()).stdout
