"""A failed check is the change's fault or the trunk's, and each has its own way back."""

import shlex

import pytest

from pdx.store.records import scopes, tasks
from tests.support.cli import InProcess


def queued_mend(bench):
    [row] = bench.box.sql("SELECT id FROM tasks WHERE title LIKE 'Mend: %' AND status = 'queued'")
    with bench.store.read() as tx:
        return tasks.get(tx, row["id"]), tasks.body(tx, row["id"])


@pytest.mark.parametrize("mended_by", ["teammate", "a change"])
def test_a_red_trunk_is_one_alert_and_the_queue_resumes(bench, box, team, checked, mended_by):
    """Scenario A5."""
    bench.configure(push=True, check=checked, mend=2)
    red = team.push({"broken": ""})
    lands = [bench.finished(name, {name: name}) for name in "abcdef"]
    bench.drain()
    bench.review()
    [alert] = box.alerts()
    assert alert["title"].endswith("fails its own check")
    assert "It is broken" in alert["body"]
    assert bench.statuses(*lands) == ["queued"] * 6
    assert not any(bench.task(land).claimable for land in lands)
    assert checked.commits().count(red) == 1

    if mended_by == "teammate":
        team.push({"broken": None})
        bench.review()
    else:
        InProcess(box).run(*shlex.split(bench.waits()[0].command))
        [row] = box.sql("SELECT id FROM tasks WHERE title LIKE 'Make %'")
        with bench.store.read() as tx:
            fix = tasks.get(tx, row["id"])
        run_id = bench.claim(fix)
        box.run("sh", "-c", "git rm broken && git commit -m Fix", cwd=bench.worktree(fix).path)
        bench.complete(fix, run_id)
    bench.drain()
    assert bench.statuses(*lands) == ["done"] * 6
    assert [each["status"] for each in box.alerts()] == ["done"]
    assert box.sql("SELECT id FROM tasks WHERE title LIKE 'Mend%'") == bench.waits() == []


def test_a_trunk_that_moves_and_stays_red_is_still_one_alert(bench, box, checked):
    bench.configure(check=checked)
    bench.commit(bench.repo, {"broken": ""})
    land = bench.finished()
    bench.drain()
    bench.commit(bench.repo, {"other": ""})
    bench.review()
    bench.drain()
    assert len(checked.commits()) == 4
    assert [each["status"] for each in box.alerts()] == ["queued"]
    bench.cancel(land)
    bench.review()
    assert [each["status"] for each in box.alerts()] == ["done"]
    assert bench.replay(land).claimable


def test_resume_asks_again_when_the_cause_was_outside_the_repo(bench, box):
    bench.configure(check=["test", "-e", str(box.root / "database")])
    land = bench.finished()
    assert bench.land(land).status == "queued"
    (box.root / "database").touch()
    assert InProcess(box).run("pdx", "resume").stdout == "Resumed.\n"
    assert bench.land(land).status == "done"


def test_a_trunk_that_she_landed_is_not_checked_again(bench, box, checked):
    bench.configure(check=checked)
    good, bad = bench.finished(), bench.finished("Break", {"broken": ""})
    bench.drain()
    assert bench.statuses(good, bad) == ["done", "failed"]
    assert len(checked.commits()) == 2
    assert "It passes on main alone" in box.alerts()[0]["body"]


def test_a_conflict_goes_straight_back_to_its_worktree(bench, box, team):
    bench.configure(push=True, mend=1)
    land = bench.finished(files={"a.txt": "ours\n"})
    team.push({"a.txt": "theirs\n"})
    waiting = bench.land(land)
    assert (waiting.status, waiting.attempts, waiting.claimable) == ("queued", 0, False)
    mend, body = queued_mend(bench)
    worktree = bench.worktree_of(land)
    assert (mend.capability, mend.scope_id) == ("execute", worktree.scope_id)
    assert mend.chain_id == land.chain_id
    assert "> - a.txt" in body
    assert bench.sweep() == []
    box.run("sh", "-c", body.split("`")[1], check=False)
    bench.do(mend, {"a.txt": "both\n"})
    assert bench.land(land).status == "done"
    assert team.git("show", "main:a.txt") == "both"
    assert box.sql("SELECT id FROM tasks WHERE capability NOT IN ('execute', 'land')") == []


def test_the_alert_comes_only_when_the_rounds_are_spent(bench, box, checked):
    bench.configure(check=checked, mend=2)
    land = bench.finished("Break", {"broken": ""})
    for round in (1, 2):
        assert bench.land(land).status == "queued"
        mend, body = queued_mend(bench)
        assert f"round {round} of 2" in body
        assert "> It is broken" in body
        assert box.alerts() == []
        bench.do(mend, {f"try{round}": ""})
    assert bench.land(land).status == "failed"
    assert len(box.alerts()) == 1


def test_no_agent_is_sent_to_a_worktree_that_the_person_made(bench, box, checked):
    bench.configure(check=checked, mend=2)
    bench.git("worktree", "add", "-b", "theirs", path := box.root / "theirs")
    bench.commit(path, {"broken": ""})
    with bench.store.write() as tx:
        scopes.upsert(tx, "worktree", path, bench.repo)
    assert bench.land(bench.add(directory=path, capability="land").task).status == "failed"
    assert len(box.alerts()) == 1
