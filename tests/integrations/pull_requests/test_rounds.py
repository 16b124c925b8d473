"""Rounds against both kinds of forge, with real git and a real store. The test plays War."""

import shlex
import sqlite3
import sys
import time
from contextlib import closing

import pytest

from pdx.forges.rest import RestForge
from pdx.integrations.pull_requests.rounds import Memory
from pdx.store import claims
from pdx.store.supervision import endings
from pdx.workspace.landing import parking
from tests.support.cli import InProcess
from tests.support.forges.following import Following
from tests.workspace.conftest import driver, inside  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.forge
BOTH = pytest.mark.parametrize("following", ["gitea", "github"], indirect=True)


@pytest.fixture
def following(request, driver, monkeypatch):
    forge = request.getfixturevalue(getattr(request, "param", "gitea"))
    return Following(driver, forge.repo(), monkeypatch)


def obey(following):
    """Run the command of the only item."""
    (item,) = following.waiting()
    InProcess(following.box).run(*shlex.split(item["command"]))


@BOTH
def test_ci_and_reviews_share_the_cap_and_then_there_is_one_alert(box, following):
    hosted, pull = following.hosted, following.open(mend=2)
    following.round(2)
    assert (following.pull.ci, following.mends()) == ("none", [])

    hosted.status(pull.pushed_commit, "failure", description="3 tests failed")
    assert "3 tests failed" in following.mend({"a.txt": "b\n"})
    hosted.review(pull.number, "REQUEST_CHANGES", "Name it.", [("a.txt", 1, "Here.")])
    assert "a.txt:1\n> Here." in following.mend({"a.txt": "c\n"})
    following.until(lambda: hosted.comments(pull.number), "the answer")
    assert (len(following.mends()), box.alerts()) == (2, [])

    hosted.status(following.pull.pushed_commit, "failure", description="Still wrong")
    hosted.review(pull.number, "REQUEST_CHANGES", "And this.")
    waiting = "SELECT 1 FROM findings WHERE state = 'waiting'"
    following.until(lambda: len(box.sql(waiting)) == 2, "both to wait")
    following.memory = Memory()
    following.round(2)
    assert (len(following.mends()), len(box.alerts("pull_request_unmended"))) == (2, 1)

    obey(following)
    body = following.mend({"a.txt": "d\n"})
    assert ("Still wrong" in body, "And this." in body) == (True, True)
    following.until(lambda: len(hosted.comments(pull.number)) == 2, "the second answer")
    assert (following.waiting(), len(box.alerts()), len(hosted.pulls())) == ([], 1, 1)


def test_with_no_mend_an_item_names_each_cause_and_goes_with_them(box, following):
    hosted, pull = following.hosted, following.open()
    hosted.status(pull.pushed_commit, "failure")
    hosted.review(pull.number, "REQUEST_CHANGES", "No.")
    (item,) = following.until(following.waiting, "an item")
    assert ("CI failed" in item["title"], "asks for changes" in item["title"]) == (True, True)
    assert (following.mends(), box.alerts()) == ([], [])
    then = time.time()

    hosted.status(pull.pushed_commit, "success")
    hosted.review(pull.number, "APPROVED")
    following.until(lambda: following.waiting() == [], "the items to go")
    assert (following.pull.ci, following.pull.review) == ("passed", "approved")
    past = InProcess(box).json("pdx", "status", "--json", "--at", str(then))
    assert [each["title"] for each in past["waiting"]] == [item["title"]]


@pytest.mark.parametrize("mend", [0, 1])
def test_a_conflict_is_mended_without_force(box, driver, following, mend):
    hosted, pull = following.hosted, following.open(mend=mend)
    hosted.push_commit("main", {"a.txt": "theirs\n"})
    if mend:
        following.until(lambda: driver.drain() or following.mends(), "a task for War")
    else:
        following.until(following.waiting, "an item")
        obey(following)

    task = driver.ready("execute")
    run_id, path = driver.claim(task), driver.worktree(task).path
    box.git(path, "merge", "--no-edit", "-X", "ours", "origin/main")
    driver.complete(task, run_id)
    driver.drain()

    following.until(lambda: not box.sql("SELECT 1 FROM findings WHERE state != 'over'"))
    box.git(driver.repo, "merge-base", "--is-ancestor", pull.pushed_commit, hosted.tip(pull.branch))
    assert (following.waiting(), box.alerts(), len(following.mends())) == ([], [], 1)


def test_two_reviews_are_two_tasks_and_a_third_may_come_from_the_boxs_own_account(
    box, driver, following
):
    hosted, pull = following.hosted, following.open(mend=5)
    for text in ("First.", "Second."):
        hosted.review(pull.number, "REQUEST_CHANGES", text, [("a.txt", 1, "Here.")])
    hosted.review(pull.number, "COMMENT", "Only a thought.", by=hosted.box)
    hosted.review(pull.number, "COMMENT", "/mend Third.", by=hosted.box)

    following.until(following.mends)
    task = driver.ready("execute")
    run_id = driver.claim(task)
    with driver.store.write() as tx:
        grant = (run_id, task.id, task.fencing_token + 1)
        claims.complete(tx, *grant, claims.report(tx, *grant, "report", "It is right, @owner."))
        endings.cleanup(tx, run_id, "done")
    driver.drain()
    assert "Second." in following.mend({"a.txt": "b\n"})
    assert "Third." in following.mend({"a.txt": "c\n"})
    following.until(lambda: len(hosted.comments(pull.number)) == 3, "three answers")
    following.memory = Memory()
    following.round(2)

    first, _, third = hosted.comments(pull.number)
    assert "changed nothing.\n\n> It is right, @\u2060owner." in first
    assert following.pull.pushed_commit in third
    assert len(following.mends()) == 3


def test_a_review_that_is_too_large_for_a_task_is_cut_and_says_so(following):
    pull = following.open()
    following.configure({"limits": {"body_bytes": 20_000}}, mend=1)
    following.hosted.review(pull.number, "REQUEST_CHANGES", "Start \x1b[2J" + "é\n" * 30_000)
    body = following.mend()
    assert ("Start" in body, "\x1b" in body, "body_bytes" in body) == (True, False, True)


def test_the_old_heads_failure_starts_nothing_while_the_forge_lags(following, monkeypatch):
    hosted, pull = following.hosted, following.open(mend=3)
    hosted.status(pull.pushed_commit, "failure")
    following.mend({"a.txt": "b\n"})
    record = RestForge._record

    def lagging(self, shown):
        shown.head.sha = pull.pushed_commit
        return record(self, shown)

    monkeypatch.setattr(RestForge, "_record", lagging)
    following.round(3)
    assert (len(following.mends()), following.pull.ci) == (1, "none")


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_merged_by_any_method(driver, following, method):
    hosted, pull = following.hosted, following.open(wait_for_merge=True)
    hosted.push_commit("main", {"b.txt": "b\n"})
    dependant = driver.add("Next", after=[following.land.id], worktree=True).task
    following.round()
    assert not driver.task(dependant).claimable

    hosted.merge(pull.number, method)
    following.until(lambda: following.pull.state == "merged")

    assert driver.sweep() == []
    assert driver.worktree_of(following.land).state == "removed"
    assert (driver.do(dependant) / "a.txt").exists()
    assert pull.url in InProcess(driver.box).run("pdx", "report").stdout


@pytest.mark.parametrize("waits", [False, True])
def test_closed_unmerged_is_told_once_and_may_be_opened_again(box, driver, following, waits):
    hosted, pull = following.hosted, following.open(wait_for_merge=waits)
    hosted.close(pull.number)
    following.round(2)
    following.memory = Memory()
    following.round(2)
    driver.sweep()
    assert (len(box.alerts()), driver.worktree_of(following.land).state) == (1, "ready")

    hosted.api("PATCH", f"issues/{pull.number}", {"state": "open"})
    following.until(lambda: following.waiting() == [], "the alert to go")
    assert following.pull.state == "open"


@BOTH
def test_dropping_the_work_closes_its_pull_request(box, following):
    hosted, pull = following.hosted, following.open(wait_for_merge=True)
    InProcess(box).run("pdx", "task", "drop", following.land.id)
    following.round()
    assert (hosted.is_open(pull.number), following.pull.followed) == (False, False)
    assert box.alerts() == []


@BOTH
def test_auto_merge_waits_for_ci_the_forges_rules_and_a_checked_head(box, driver, following):
    hosted, log = following.hosted, box.root / "checked"
    hosted.protect(checks=())
    check = ["sh", "-c", f"ls >> {log}"]
    pull = following.open(auto_merge=True, method="squash", check=check)

    def stays_open():
        following.round(3)
        return hosted.is_open(pull.number)

    hosted.status(pull.pushed_commit, "success")
    assert stays_open(), "with no approval"
    theirs = hosted.push_commit(pull.branch, {"theirs.txt": "theirs\n"})
    following.until(lambda: following.pull.head_commit == theirs)
    hosted.status(theirs, "success")
    hosted.review(pull.number, "APPROVED")
    assert stays_open(), "with a head that Hope has not checked"
    InProcess(box).run("pdx", "pause")
    driver.drain()
    assert "theirs.txt" in log.read_text()
    assert stays_open(), "while the box is paused"
    InProcess(box).run("pdx", "resume")

    following.until(lambda: following.pull.state == "merged")
    assert (following.mends(), box.alerts()) == ([], [])


@pytest.mark.parametrize("is_draft", [False, True], ids=["no status", "draft"])
def test_auto_merge_leaves_what_the_forge_itself_would_let_through(following, is_draft):
    hosted, pull = following.hosted, following.open(auto_merge=True, draft=is_draft)
    if is_draft:
        hosted.status(pull.pushed_commit, "success")
    following.round(4)
    assert (hosted.is_open(pull.number), following.pull.draft) == (True, is_draft)


def test_auto_merge_goes_only_into_the_trunk(box, driver, following):
    hosted, pull = following.hosted, following.open(auto_merge=True)
    hosted.api("POST", "branches", {"new_branch_name": "release"})
    hosted.api("PATCH", f"pulls/{pull.number}", {"base": "release"})
    hosted.status(pull.pushed_commit, "success")
    box.wait(lambda: all(each["mergeable"] for each in hosted.pulls()))
    following.round(4)
    assert (hosted.is_open(pull.number), following.pull.ci) == (True, "passed")

    hosted.api("PATCH", f"pulls/{pull.number}", {"base": "main"})
    following.until(lambda: following.pull.state == "merged")


@BOTH
def test_auto_merge_brings_the_branch_up_to_date_only_when_nothing_else_is_wanted(
    box, driver, following
):
    hosted, pull = following.hosted, following.open(auto_merge=True)
    trunk = hosted.push_commit("main", {"b.txt": "b\n"})
    hosted.protect(up_to_date=True)
    hosted.status(pull.pushed_commit, "success")
    following.round(4)
    assert not box.sql("SELECT 1 FROM findings WHERE kind = 'behind'")

    hosted.review(pull.number, "APPROVED")
    following.until(lambda: driver.drain() or following.pull.pushed_commit != pull.pushed_commit)
    box.git(driver.repo, "merge-base", "--is-ancestor", trunk, following.pull.pushed_commit)
    hosted.status(following.pull.pushed_commit, "success")
    following.until(lambda: following.pull.state == "merged")
    assert (following.mends(), box.alerts()) == ([], [])


def test_a_round_asks_again_for_only_one_refused_merge(following, monkeypatch):
    hosted, asked, merge = following.hosted, [], RestForge.merge
    hosted.protect()
    for name in "ab":
        hosted.status(following.open({name: name}, auto_merge=True).pushed_commit, "success")
    monkeypatch.setattr(RestForge, "merge", lambda *args: asked.append(args[1]) or merge(*args))
    following.until(lambda: len(set(asked)) == 2, "both to be refused")
    asked.clear()
    following.now += 3600
    following.round()
    assert len(asked) == 1
    following.round(3)
    assert len(set(asked)) == 2


def test_an_idle_one_that_gitea_has_put_off_is_not_taken_for_a_conflict(box, following):
    hosted = following.hosted
    pulls = [following.open({name: name}) for name in "ab"]
    box.wait(lambda: all(each["mergeable"] for each in hosted.pulls()))
    with closing(sqlite3.connect(hosted.server.root / "data/gitea.db", timeout=60)) as db, db:
        older = "UPDATE issue SET updated_unix = updated_unix - 9 * 86400 WHERE repo_id = ?"
        db.execute(older, (hosted.api("GET", "")["id"],))
    hosted.push_commit("main", {"c": "c"})
    box.wait(lambda: not any(each["mergeable"] for each in hosted.pulls()))

    following.round()
    box.wait(lambda: all(each["mergeable"] for each in hosted.pulls()), "Gitea to work it out")
    following.round()
    assert (len(pulls), following.waiting()) == (2, [])


def test_one_that_gitea_has_stopped_working_out_is_asked_about_again(box, following, monkeypatch):
    hosted = following.hosted
    # One alone is always asked for by its number.
    for name in "ab":
        following.open({name: name})
    box.wait(lambda: all(each["mergeable"] for each in hosted.pulls()))
    with closing(sqlite3.connect(hosted.server.root / "data/gitea.db", timeout=60)) as db, db:
        checking = "UPDATE pull_request SET status = 1 WHERE base_repo_id = ?"
        db.execute(checking, (hosted.api("GET", "")["id"],))
    with monkeypatch.context() as lost:
        lost.setattr(RestForge, "pull", lambda *_: None)
        following.round(2)

    following.until(lambda: not following.pull.conflicts and following.waiting() == [])


def test_an_answer_does_not_submit_the_review_that_the_person_is_writing(following):
    hosted, pull = following.hosted, following.open(mend=1)
    hosted.review(pull.number, "REQUEST_CHANGES", "No.", [("a.txt", 1, "Here.")])
    draft = hosted.review(pull.number, "PENDING", "Hm.", [("a.txt", 1, "Half a")], by=hosted.box)
    following.mend({"a.txt": "b\n"})
    following.until(lambda: hosted.comments(pull.number), "the answer")
    review = hosted.api("GET", f"pulls/{pull.number}/reviews/{draft}", by=hosted.box)
    assert review["state"] == "PENDING"


def test_a_kill_just_after_the_merge_is_recorded_still_moves_the_persons_trunk(
    driver, following, monkeypatch
):
    following.hosted.merge(following.open().number)
    with monkeypatch.context() as patch:
        patch.setattr(parking, "follow_remote", lambda *_: sys.exit("Killed."))
        with pytest.raises(SystemExit):
            following.round()
    following.round()
    assert driver.git("rev-parse", "main") == following.hosted.tip()
    assert driver.worktree_of(following.land).state == "removed"
