"""With `push = true` or in `pr` mode, the remote's trunk is the truth."""

import shutil

import pytest

from pdx.workspace.landing import parking, remotes


def test_landings_reach_a_remote_that_a_teammate_has_moved(driver, box, team, checked):
    """Scenario A1."""
    driver.configure(push=True, check=checked)
    lands = [driver.finished(name, {name: name}) for name in "abc"]
    theirs = team.push({"theirs": "t"})
    driver.drain()
    assert driver.statuses(*lands) == ["done"] * 3
    assert team.files() == ["README.md", "a", "b", "c", "theirs"]
    on_trunk = team.git("rev-list", "--first-parent", "--reverse", f"{theirs}..main").split()
    assert on_trunk == checked.commits()
    assert box.alerts() == driver.waits() == []
    assert driver.git("rev-parse", "main") == team.tip()
    assert driver.git("status", "--porcelain") == ""
    assert driver.sweep() == []


@pytest.mark.parametrize("mode", ["merge", "pr"])
@pytest.mark.parametrize("agent_merges_it", [False, True])
def test_a_private_commit_stays_on_the_machine(driver, box, team, gh_calls, mode, agent_merges_it):
    """Scenario A2."""
    driver.configure(mode=mode, push=True)
    driver.commit(driver.repo, {"private": "p"})
    driver.git("config", "push.followTags", "true")
    driver.git("config", "remote.origin.mirror", "true")
    driver.git("tag", "-am", "Mine", "mine", "origin/main")
    private = driver.git("rev-parse", "main")
    land = driver.finished()
    worktree = driver.worktree_of(land)
    assert not (worktree.path / "private").exists()
    if agent_merges_it:
        box.git(worktree.path, "merge", "--no-edit", "main")
    assert driver.land(land).status == "done"
    assert not team.has(private)
    assert team.git("tag") == ""
    assert team.files("main" if mode == "merge" else worktree.branch) == ["README.md", "a.txt"]
    assert driver.git("rev-parse", "main") == private


def test_a_worktree_that_was_cut_from_a_private_commit_lands_without_it(driver, team):
    driver.configure()
    driver.commit(driver.repo, {"private": "p"})
    land = driver.finished()
    driver.box.sql("UPDATE worktrees SET base_commit = NULL")
    driver.configure(push=True)
    assert driver.land(land).status == "done"
    assert team.files() == ["README.md", "a.txt"]
    assert not team.has(driver.git("rev-parse", "main"))
    assert driver.sweep() == []


def test_a_pull_request_starts_from_the_remote_and_is_checked_on_it(driver, team, gh_calls):
    """Scenario A3."""
    driver.configure(mode="pr", check=["cat", "first", "second", "a.txt"])
    team.push({"first": "1"})
    land = driver.finished()
    assert (driver.worktree_of(land).path / "first").exists()
    team.push({"second": "2"})
    assert driver.land(land).status == "done"
    assert driver.result(land)["checked"]
    assert driver.git("rev-parse", "main") == team.tip()

    conflicting = driver.finished("Add third", {"third": "ours"})
    team.push({"third": "theirs"})
    assert driver.land(conflicting).status == "failed"
    assert "conflict with origin/main" in driver.box.alerts()[0]["body"]
    assert len(gh_calls()) == 1


@pytest.mark.parametrize("moment", ["during the check", "just before the push"])
def test_she_goes_again_if_someone_got_there_first(driver, box, team, checked, monkeypatch, moment):
    land, push = driver.finished(), remotes.push_trunk
    meddle = f"cd {team.clone} && touch t && git add t && git commit -m T && git push"
    check = checked[2]
    if moment == "during the check":
        check += f"; test -e t || ({meddle})"
    else:

        def late(*args, **more):
            box.run("sh", "-c", meddle, check=False)
            return push(*args, **more)

        monkeypatch.setattr(remotes, "push_trunk", late)
    driver.configure(push=True, check=["sh", "-c", check])
    assert driver.land(land).status == "done"
    assert team.files() == ["README.md", "a.txt", "t"]
    assert checked.commits()[1:] == [team.tip()]
    assert box.alerts() == []


def test_a_commit_that_was_taken_off_the_remote_is_not_pushed_back(driver, team):
    team.push({"secret": "s"})
    land = driver.finished()
    wind_back = f"test ! -e secret || git -C {team.origin} update-ref refs/heads/main main^"
    driver.configure(push=True, check=["sh", "-c", wind_back])
    assert driver.land(land).status == "done"
    assert team.files() == ["README.md", "a.txt"]


def test_a_trunk_that_cannot_follow_is_noted_and_follows_once_it_can(driver, box, team):
    driver.commit(driver.repo, {"private": "p"})
    assert driver.land(driver.finished()).status == "done"
    [behind] = driver.waits()
    assert (behind.cause, behind.detail) == ("behind", "It has commits that origin/main lacks.")
    box.sql("UPDATE landing_waits SET since = 0")
    driver.review()
    assert box.alerts() == []
    box.run("sh", "-c", behind.command)
    driver.review()
    assert driver.waits() == []
    assert (driver.repo / "a.txt").exists()


def test_a_busy_checkout_does_not_delay_a_landing_on_the_remote(driver, team):
    (driver.repo / "a.txt").write_text("mine")
    assert driver.land(driver.finished()).status == "done"
    assert "a.txt" in driver.waits()[0].detail
    assert (driver.repo / "a.txt").read_text() == "mine"
    (driver.repo / "a.txt").unlink()
    driver.review()
    assert (driver.git("rev-parse", "main"), driver.waits()) == (team.tip(), [])


def test_an_unreachable_remote_is_waited_for_ever_less_often(driver, box, team, checked):
    driver.configure(push=True, check=checked)
    first = driver.finished("a", {"a": "a"})
    away = shutil.move(team.origin, box.root / "away")
    lands = [first, driver.finished("b", {"b": "b"})]
    driver.drain()
    assert [(driver.task(each).status, driver.task(each).attempts) for each in lands] == [
        ("queued", 0)
    ] * 2
    pauses = []
    for _ in range(10):
        driver.review()
        [wait] = driver.waits()
        pauses.append(wait.retry_at - driver.store.clock())
    assert pauses[0] < 10 < 250 < pauses[-1] <= 300
    assert not any(driver.task(each).claimable for each in lands)
    assert box.alerts() == checked.commits() == []

    box.sql("UPDATE landing_waits SET since = since - ?", parking.ALERT_AFTER_SECONDS)
    driver.review()
    driver.review()
    [alert] = box.alerts()
    assert alert["title"].startswith("Cannot reach origin")
    shutil.move(away, team.origin)
    driver.review()
    driver.drain()
    assert driver.statuses(*lands) == ["done", "done"]
    assert [each["status"] for each in box.alerts()] == ["done"]


def test_a_remote_that_is_misnamed_is_one_alert_and_config_mends_it(driver, box, team):
    lands = [driver.finished(name, {name: name}) for name in "ab"]
    before = driver.git("rev-parse", "main")
    driver.configure(push=True, remote="nowhere")
    driver.drain()
    [alert] = box.alerts()
    assert "There is no remote nowhere" in alert["title"]
    assert driver.git("rev-parse", "main") == before
    driver.configure(push=True)
    driver.review()
    driver.drain()
    assert driver.statuses(*lands) == ["done", "done"]
    assert driver.git("rev-parse", "main") == team.tip()


def test_a_remote_without_the_trunk_gets_none_of_the_persons_commits(driver, box):
    box.git(box.root, "init", "-q", "--bare", "empty.git")
    driver.git("remote", "add", "origin", box.root / "empty.git")
    driver.configure(push=True)
    land = driver.finished()
    assert driver.land(land).status == "queued"
    assert box.git(box.root / "empty.git", "for-each-ref") == ""
    box.run("sh", "-c", driver.waits()[0].command)
    driver.review()
    assert driver.land(land).status == "done"


def test_a_protected_trunk_is_one_alert_and_no_second_check(driver, box, team, checked, git_hook):
    driver.configure(push=True, check=checked)
    guard = git_hook("pre-receive", "echo Protected branch; exit 1", team.origin)
    lands = [driver.finished(name, {name: name}) for name in "ab"]
    for _ in range(2):
        driver.drain()
        driver.review()
    [alert] = box.alerts()
    assert "Protected branch" in alert["body"]
    assert len(checked.commits()) == 2
    guard.unlink()
    driver.drain()
    assert driver.statuses(*lands) == ["done", "done"]
    assert box.alerts()[0]["status"] == "done"


def test_the_pre_push_git_hook_judges_the_change_and_not_the_persons_files(driver, team, git_hook):
    driver.git("remote", "set-url", "origin", "../origin.git")
    git_hook("pre-push", "test ! -e draft || { echo A draft; exit 1; }")
    (driver.repo / "draft").write_text("mine")
    assert driver.land(driver.finished()).status == "done"
    (driver.repo / "draft").unlink()
    assert driver.land(driver.finished("Draft", {"draft": "d"})).status == "failed"
    assert "A draft" in driver.box.alerts()[0]["body"]


def test_a_remote_may_be_an_address(driver, team):
    driver.configure(push=True, remote=str(team.origin))
    team.push({"theirs": "t"})
    assert driver.land(driver.finished()).status == "done"
    assert driver.git("rev-parse", "main") == team.tip()
    assert driver.sweep() == []


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_a_crash_just_after_the_push_lands_the_change_once(driver, team, monkeypatch, method):
    driver.configure(push=True, method=method)
    land, push = driver.finished(), remotes.push_trunk

    def crash(*args, **more):
        push(*args, **more)
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(remotes, "push_trunk", crash)
        with pytest.raises(SystemExit):
            driver.land(land)
    pushed, theirs = team.tip(), team.push({"theirs": "t"})
    assert driver.land(land).status == "done"
    assert (driver.result(land)["commit"], team.tip()) == (pushed, theirs)


def test_a_landing_whose_push_failed_under_the_release_reaches_the_remote(driver, box, team):
    driver.configure()
    driver.commit(driver.repo, {"private": "p"})
    land = driver.finished()
    driver.land(land)
    box.sql("UPDATE tasks SET status = 'failed' WHERE id = ?", land.id)
    box.sql("UPDATE landings SET base_commit = NULL, settings_mark = NULL")
    box.sql("UPDATE worktrees SET base_commit = NULL")
    driver.configure(push=True)
    assert driver.land(driver.replay(land)).status == "done"
    assert team.files() == ["README.md", "a.txt"]
