"""With `push = true` or in `pr` mode, the remote's trunk is the truth."""

import shutil

import pytest

from pdx.workspace.landing import remotes, waiting


def test_landings_reach_a_remote_that_a_teammate_has_moved(bench, box, team, checked):
    """Scenario A1."""
    bench.configure(push=True, check=checked)
    lands = [bench.finished(name, {name: name}) for name in "abc"]
    theirs = team.push({"theirs": "t"})
    bench.drain()
    assert bench.statuses(*lands) == ["done"] * 3
    assert team.files() == ["README.md", "a", "b", "c", "theirs"]
    on_trunk = team.git("rev-list", "--first-parent", "--reverse", f"{theirs}..main").split()
    assert on_trunk == checked.commits()
    assert box.alerts() == bench.waits() == []
    assert bench.git("rev-parse", "main") == team.tip()
    assert bench.git("status", "--porcelain") == ""
    assert bench.sweep() == []


@pytest.mark.parametrize("mode", ["merge", "pr"])
@pytest.mark.parametrize("agent_merges_it", [False, True])
def test_a_private_commit_stays_on_the_machine(bench, box, team, gh_calls, mode, agent_merges_it):
    """Scenario A2."""
    bench.configure(mode=mode, push=True)
    bench.commit(bench.repo, {"private": "p"})
    bench.git("config", "push.followTags", "true")
    bench.git("config", "remote.origin.mirror", "true")
    bench.git("tag", "-am", "Mine", "mine", "origin/main")
    private = bench.git("rev-parse", "main")
    land = bench.finished()
    worktree = bench.worktree_of(land)
    assert not (worktree.path / "private").exists()
    if agent_merges_it:
        box.git(worktree.path, "merge", "--no-edit", "main")
    assert bench.land(land).status == "done"
    assert not team.has(private)
    assert team.git("tag") == ""
    assert team.files("main" if mode == "merge" else worktree.branch) == ["README.md", "a.txt"]
    assert bench.git("rev-parse", "main") == private


def test_a_worktree_that_was_cut_from_a_private_commit_lands_without_it(bench, team):
    bench.configure()
    bench.commit(bench.repo, {"private": "p"})
    land = bench.finished()
    bench.box.sql("UPDATE worktrees SET base_commit = NULL")
    bench.configure(push=True)
    assert bench.land(land).status == "done"
    assert team.files() == ["README.md", "a.txt"]
    assert not team.has(bench.git("rev-parse", "main"))
    assert bench.sweep() == []


def test_a_pull_request_starts_from_the_remote_and_is_checked_on_it(bench, team, gh_calls):
    """Scenario A3."""
    bench.configure(mode="pr", check=["cat", "first", "second", "a.txt"])
    team.push({"first": "1"})
    land = bench.finished()
    assert (bench.worktree_of(land).path / "first").exists()
    team.push({"second": "2"})
    assert bench.land(land).status == "done"
    assert bench.result(land)["checked"]
    assert bench.git("rev-parse", "main") == team.tip()

    conflicting = bench.finished("Add third", {"third": "ours"})
    team.push({"third": "theirs"})
    assert bench.land(conflicting).status == "failed"
    assert "conflict with origin/main" in bench.box.alerts()[0]["body"]
    assert len(gh_calls()) == 1


@pytest.mark.parametrize("moment", ["during the check", "just before the push"])
def test_she_goes_again_if_someone_got_there_first(bench, box, team, checked, monkeypatch, moment):
    land, push = bench.finished(), remotes.push_trunk
    meddle = f"cd {team.clone} && touch t && git add t && git commit -m T && git push"
    check = checked[2]
    if moment == "during the check":
        check += f"; test -e t || ({meddle})"
    else:

        def late(*args):
            box.run("sh", "-c", meddle, check=False)
            return push(*args)

        monkeypatch.setattr(remotes, "push_trunk", late)
    bench.configure(push=True, check=["sh", "-c", check])
    assert bench.land(land).status == "done"
    assert team.files() == ["README.md", "a.txt", "t"]
    assert checked.commits()[1:] == [team.tip()]
    assert box.alerts() == []


def test_a_commit_that_was_taken_off_the_remote_is_not_pushed_back(bench, team):
    team.push({"secret": "s"})
    land = bench.finished()
    wind_back = f"test ! -e secret || git -C {team.origin} update-ref refs/heads/main main^"
    bench.configure(push=True, check=["sh", "-c", wind_back])
    assert bench.land(land).status == "done"
    assert team.files() == ["README.md", "a.txt"]


def test_a_trunk_that_cannot_follow_is_noted_and_follows_once_it_can(bench, box, team):
    bench.commit(bench.repo, {"private": "p"})
    assert bench.land(bench.finished()).status == "done"
    [behind] = bench.waits()
    assert (behind.cause, behind.detail) == ("behind", "It has commits of your own.")
    box.sql("UPDATE landing_waits SET since = 0")
    bench.review()
    assert box.alerts() == []
    box.run("sh", "-c", behind.command)
    bench.review()
    assert bench.waits() == []
    assert (bench.repo / "a.txt").exists()


def test_a_busy_checkout_does_not_delay_a_landing_on_the_remote(bench, team):
    (bench.repo / "a.txt").write_text("mine")
    assert bench.land(bench.finished()).status == "done"
    assert "a.txt" in bench.waits()[0].detail
    assert (bench.repo / "a.txt").read_text() == "mine"
    (bench.repo / "a.txt").unlink()
    bench.review()
    assert (bench.git("rev-parse", "main"), bench.waits()) == (team.tip(), [])


def test_an_unreachable_remote_is_waited_for_ever_less_often(bench, box, team, checked):
    bench.configure(push=True, check=checked)
    first = bench.finished("a", {"a": "a"})
    away = shutil.move(team.origin, box.root / "away")
    lands = [first, bench.finished("b", {"b": "b"})]
    bench.drain()
    assert [(bench.task(each).status, bench.task(each).attempts) for each in lands] == [
        ("queued", 0)
    ] * 2
    pauses = []
    for _ in range(10):
        bench.review()
        [wait] = bench.waits()
        pauses.append(wait.retry_at - bench.store.clock())
    assert pauses[0] < 10 < 250 < pauses[-1] <= 300
    assert not any(bench.task(each).claimable for each in lands)
    assert box.alerts() == checked.commits() == []

    box.sql("UPDATE landing_waits SET since = since - ?", waiting.ALERT_AFTER_SECONDS)
    bench.review()
    bench.review()
    [alert] = box.alerts()
    assert alert["title"].startswith("Cannot reach origin")
    shutil.move(away, team.origin)
    bench.review()
    bench.drain()
    assert bench.statuses(*lands) == ["done", "done"]
    assert [each["status"] for each in box.alerts()] == ["done"]


def test_a_remote_that_is_misnamed_is_one_alert_and_config_mends_it(bench, box, team):
    lands = [bench.finished(name, {name: name}) for name in "ab"]
    before = bench.git("rev-parse", "main")
    bench.configure(push=True, remote="nowhere")
    bench.drain()
    [alert] = box.alerts()
    assert "has no remote nowhere" in alert["title"]
    assert bench.git("rev-parse", "main") == before
    bench.configure(push=True)
    bench.review()
    bench.drain()
    assert bench.statuses(*lands) == ["done", "done"]
    assert bench.git("rev-parse", "main") == team.tip()


def test_a_remote_without_the_trunk_gets_none_of_the_persons_commits(bench, box):
    box.git(box.root, "init", "-q", "--bare", "empty.git")
    bench.git("remote", "add", "origin", box.root / "empty.git")
    bench.configure(push=True)
    land = bench.finished()
    assert bench.land(land).status == "queued"
    assert box.git(box.root / "empty.git", "for-each-ref") == ""
    box.run("sh", "-c", bench.waits()[0].command)
    bench.review()
    assert bench.land(land).status == "done"


def test_a_protected_trunk_is_one_alert_and_no_second_check(bench, box, team, checked, git_hook):
    bench.configure(push=True, check=checked)
    guard = git_hook("pre-receive", "echo Protected branch; exit 1", team.origin)
    lands = [bench.finished(name, {name: name}) for name in "ab"]
    for _ in range(2):
        bench.drain()
        bench.review()
    [alert] = box.alerts()
    assert "Protected branch" in alert["body"]
    assert len(checked.commits()) == 2
    guard.unlink()
    bench.drain()
    assert bench.statuses(*lands) == ["done", "done"]
    assert box.alerts()[0]["status"] == "done"


def test_the_pre_push_git_hook_judges_the_change_and_not_the_persons_files(bench, team, git_hook):
    bench.git("remote", "set-url", "origin", "../origin.git")
    git_hook("pre-push", "test ! -e draft || { echo A draft; exit 1; }")
    (bench.repo / "draft").write_text("mine")
    assert bench.land(bench.finished()).status == "done"
    (bench.repo / "draft").unlink()
    assert bench.land(bench.finished("Draft", {"draft": "d"})).status == "failed"
    assert "A draft" in bench.box.alerts()[0]["body"]


def test_a_remote_may_be_an_address(bench, team):
    bench.configure(push=True, remote=str(team.origin))
    team.push({"theirs": "t"})
    assert bench.land(bench.finished()).status == "done"
    assert bench.git("rev-parse", "main") == team.tip()
    assert bench.sweep() == []


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_a_crash_just_after_the_push_lands_the_change_once(bench, team, monkeypatch, method):
    bench.configure(push=True, method=method)
    land, push = bench.finished(), remotes.push_trunk

    def crash(*args):
        push(*args)
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(remotes, "push_trunk", crash)
        with pytest.raises(SystemExit):
            bench.land(land)
    pushed, theirs = team.tip(), team.push({"theirs": "t"})
    assert bench.land(land).status == "done"
    assert (bench.result(land)["commit"], team.tip()) == (pushed, theirs)


def test_a_landing_whose_push_failed_under_the_release_reaches_the_remote(bench, box, team):
    bench.configure()
    bench.commit(bench.repo, {"private": "p"})
    land = bench.finished()
    bench.land(land)
    box.sql("UPDATE tasks SET status = 'failed' WHERE id = ?", land.id)
    box.sql("UPDATE landings SET base_commit = NULL, settings_mark = NULL")
    box.sql("UPDATE worktrees SET base_commit = NULL")
    bench.configure(push=True)
    assert bench.land(bench.replay(land)).status == "done"
    assert team.files() == ["README.md", "a.txt"]
