"""A failed check is the change's fault or the trunk's, and each has its own way back."""

import shlex

import pytest

from pdx.store.records import scopes, tasks
from tests.support.cli import InProcess


def queued_mend(driver):
    [row] = driver.box.sql("SELECT id FROM tasks WHERE title LIKE 'Mend: %' AND status = 'queued'")
    with driver.store.read() as tx:
        return tasks.get(tx, row["id"]), tasks.body(tx, row["id"])


@pytest.mark.parametrize("mended_by", ["teammate", "a change"])
def test_a_red_trunk_is_one_alert_and_the_queue_resumes(driver, box, team, checked, mended_by):
    """Scenario A5."""
    driver.configure(push=True, check=checked, mend=2)
    red = team.push({"broken": ""})
    lands = [driver.finished(name, {name: name}) for name in "abcdef"]
    driver.drain()
    driver.review()
    [alert] = box.alerts()
    assert alert["title"].startswith("origin/main fails its own check")
    assert "It is broken" in alert["body"]
    assert driver.statuses(*lands) == ["queued"] * 6
    assert not any(driver.task(land).claimable for land in lands)
    assert checked.commits().count(red) == 1

    if mended_by == "teammate":
        team.push({"broken": None})
        driver.review()
    else:
        InProcess(box).run(*shlex.split(driver.waits()[0].command))
        [row] = box.sql("SELECT id FROM tasks WHERE title LIKE 'Make %'")
        with driver.store.read() as tx:
            fix = tasks.get(tx, row["id"])
        run_id = driver.claim(fix)
        box.run("sh", "-c", "git rm broken && git commit -m Fix", cwd=driver.worktree(fix).path)
        driver.complete(fix, run_id)
    driver.drain()
    assert driver.statuses(*lands) == ["done"] * 6
    assert [each["status"] for each in box.alerts()] == ["done"]
    assert box.sql("SELECT id FROM tasks WHERE title LIKE 'Mend%'") == driver.waits() == []


def test_a_trunk_that_moves_and_stays_red_is_still_one_alert(driver, box, checked):
    driver.configure(check=checked)
    driver.commit(driver.repo, {"broken": ""})
    land = driver.finished()
    driver.drain()
    driver.commit(driver.repo, {"other": ""})
    driver.review()
    driver.drain()
    assert len(checked.commits()) == 4
    assert [each["status"] for each in box.alerts()] == ["queued"]
    driver.cancel(land)
    driver.review()
    assert [each["status"] for each in box.alerts()] == ["done"]
    assert driver.replay(land).claimable


def test_resume_asks_again_when_the_cause_was_outside_the_repo(driver, box):
    driver.configure(check=["test", "-e", str(box.root / "database")])
    land = driver.finished()
    assert driver.land(land).status == "queued"
    (box.root / "database").touch()
    assert InProcess(box).run("pdx", "resume").stdout == "Resumed.\n"
    assert driver.land(land).status == "done"


def test_a_green_trunk_is_checked_alone_once_for_many_failures(driver, box, checked):
    driver.configure(check=checked)
    good, bad = driver.finished(), [driver.finished(name, {"broken": name}) for name in "xyz"]
    driver.drain()
    assert driver.statuses(good, *bad) == ["done", "failed", "failed", "failed"]
    # As it landed, and then alone.
    assert checked.commits().count(driver.git("rev-parse", "main")) == 2
    assert "It passes on main alone" in box.alerts()[0]["body"]


def test_a_conflict_goes_straight_back_to_its_worktree(driver, box, team):
    driver.configure(push=True, mend=1)
    land = driver.finished(files={"a.txt": "ours\n"})
    team.push({"a.txt": "theirs\n"})
    waiting = driver.land(land)
    assert (waiting.status, waiting.attempts, waiting.claimable) == ("queued", 0, False)
    mend, body = queued_mend(driver)
    worktree = driver.worktree_of(land)
    assert (mend.capability, mend.scope_id) == ("execute", worktree.scope_id)
    assert mend.chain_id == land.chain_id
    assert "> - a.txt" in body
    assert driver.sweep() == []
    box.run("sh", "-c", body.split("`")[1], check=False)
    driver.do(mend, {"a.txt": "both\n"})
    assert driver.land(land).status == "done"
    assert team.git("show", "main:a.txt") == "both"
    assert box.sql("SELECT id FROM tasks WHERE capability NOT IN ('execute', 'land')") == []


def test_the_alert_comes_only_when_the_rounds_are_spent(driver, box, checked):
    driver.configure(check=checked, mend=2)
    land = driver.finished("Break", {"broken": ""})
    for round in (1, 2):
        assert driver.land(land).status == "queued"
        mend, body = queued_mend(driver)
        assert f"round {round} of 2" in body
        assert "> It is broken" in body
        assert box.alerts() == []
        driver.do(mend, {f"try{round}": ""})
    assert driver.land(land).status == "failed"
    assert len(box.alerts()) == 1


def test_no_agent_is_sent_to_a_worktree_that_the_person_made(driver, box, checked):
    driver.configure(check=checked, mend=2)
    driver.git("worktree", "add", "-b", "theirs", path := box.root / "theirs")
    driver.commit(path, {"broken": ""})
    with driver.store.write() as tx:
        scopes.upsert(tx, "worktree", path, driver.repo)
    assert driver.land(driver.add(directory=path, capability="land").task).status == "failed"
    assert len(box.alerts()) == 1
