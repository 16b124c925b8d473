"""What lands, and in what shape."""

import pytest

METHODS = ["merge", "squash", "rebase"]


def two_commits(driver):
    land = driver.finished("Round totals once", {"a.txt": "a\n"})
    driver.commit(driver.worktree_of(land).path, {"b.txt": "b\n"})
    return land


def files(driver):
    return driver.git("ls-tree", "-r", "--name-only", "main").split()


@pytest.mark.parametrize(
    ("method", "subjects"),
    [
        ("merge", ['Merge "Round totals once" into main']),
        ("squash", ["Round totals once"]),
        ("rebase", ["Write b.txt", "Write a.txt"]),
    ],
)
def test_each_method_lands_the_checked_commit_and_says_what_it_did(
    driver, checked, method, subjects
):
    driver.configure(method=method, check=checked)
    for setting in ("merge.ff=false", "merge.log=true", "merge.verifySignatures=true"):
        driver.git("config", *setting.split("="))
    land = two_commits(driver)
    driver.commit(driver.repo, {"theirs": "t"})
    before = driver.git("rev-parse", "main")
    assert driver.land(land).status == "done"
    assert driver.git("log", "--first-parent", "--format=%s", f"{before}..").split("\n") == subjects
    assert driver.git("rev-list", "--count", "--merges", "main") == str(int(method == "merge"))
    assert checked.commits() == [driver.git("rev-parse", "main")]
    if method != "rebase":
        body = driver.git("log", "-1", "--format=%b")
        assert body.removeprefix("Round totals once\n\n").startswith(
            "- Write a.txt\n- Write b.txt\n"
        )
        assert body.endswith(f"Pdx-Task: {land.id}")
    assert "b.txt | 1 +" in dict(driver.artifacts(land))["diff_summary"]
    assert driver.sweep() == []
    assert driver.branches() == ["main"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rewrite", ["reset --hard HEAD^", "commit --amend -a -m Amended"])
def test_a_commit_that_the_person_dropped_or_amended_does_not_come_back(driver, method, rewrite):
    """Scenario A4."""
    driver.configure(method=method)
    driver.git("config", "core.logAllRefUpdates", "false")
    driver.commit(driver.repo, {"oops": "secret"})
    dropped, land = driver.git("rev-parse", "main"), two_commits(driver)
    (driver.repo / "oops").write_text("fixed")
    driver.git(*rewrite.split())
    driver.git("reflog", "expire", "--expire=now", "--all")
    assert driver.land(land).status == "done"
    assert dropped not in driver.git("rev-list", "main")
    assert files(driver) == ["README.md", "a.txt", "b.txt", *["oops"] * ("amend" in rewrite)]
    assert "secret" not in driver.git("log", "-p", "main")
    assert driver.sweep() == []


def test_nor_does_one_that_the_agent_had_merged_in(driver, box):
    land = driver.finished()
    driver.commit(driver.repo, {"oops": "secret"})
    box.git(driver.worktree_of(land).path, "merge", "--no-edit", "main")
    driver.git("reset", "--hard", "HEAD^")
    assert driver.land(land).status == "done"
    assert files(driver) == ["README.md", "a.txt"]


def test_work_that_the_person_tried_out_on_trunk_still_lands_whole(driver):
    land = driver.finished()
    worktree = driver.worktree_of(land)
    driver.git("merge", "--no-ff", "--no-edit", worktree.branch)
    driver.git("reset", "--hard", "HEAD^")
    driver.commit(worktree.path, {"b.txt": "b"})
    assert driver.land(land).status == "done"
    assert files(driver) == ["README.md", "a.txt", "b.txt"]


def test_a_conflict_with_an_amended_commit_gives_a_command_that_leaves_it_behind(driver, box):
    driver.commit(driver.repo, {"a.txt": "old\n"})
    dropped, land = driver.git("rev-parse", "main"), driver.finished(files={"a.txt": "ours\n"})
    (driver.repo / "a.txt").write_text("amended\n")
    driver.git("commit", "--amend", "-am", "Amended")
    assert driver.land(land).status == "failed"
    box.run("sh", "-c", box.alerts()[0]["body"].split("`")[1], check=False)
    path = driver.worktree_of(land).path
    (path / "a.txt").write_text("both\n")
    box.run("sh", "-c", "git add . && GIT_EDITOR=true git rebase --continue", cwd=path)
    assert driver.land(driver.replay(land)).status == "done"
    assert (driver.repo / "a.txt").read_text() == "both\n"
    assert dropped not in driver.git("rev-list", "main")


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_a_fix_made_in_a_merge_commit_survives_a_linear_landing(driver, box, method):
    driver.configure(method=method)
    land = driver.finished()
    driver.commit(driver.repo, {"theirs": "t"})
    path = driver.worktree_of(land).path
    box.git(path, "merge", "--no-commit", "main")
    driver.commit(path, {"fix": "f"})
    assert driver.land(land).status == "done"
    assert files(driver) == ["README.md", "a.txt", "fix", "theirs"]
    assert driver.git("rev-list", "--merges", "main") == ""


@pytest.mark.parametrize("method", METHODS)
def test_more_work_in_a_worktree_that_has_landed_lands_alone(driver, method):
    driver.configure(method=method)
    land = driver.finished()
    driver.land(land)
    driver.commit(driver.repo, {"a.txt": "edited since\n"})
    more = driver.finished("More", {"b.txt": "b"}, driver.worktree_of(land).path)
    assert driver.land(more).status == "done"
    assert (driver.repo / "a.txt").read_text() == "edited since\n"
    assert (driver.repo / "b.txt").exists()
    assert driver.sweep() == []


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_a_change_that_trunk_already_has_adds_no_commit(driver, method):
    driver.configure(method=method)
    land = driver.finished()
    driver.commit(driver.repo, {"a.txt": "a\n", "more": "m"})
    before = driver.git("rev-parse", "main")
    assert driver.land(land).status == "done"
    assert driver.git("rev-parse", "main") == before
    assert driver.sweep() == []


def test_a_squashed_branch_is_kept_if_the_person_takes_the_squash_off_trunk(driver):
    driver.configure(method="squash")
    driver.land(driver.finished())
    driver.git("reset", "--hard", "HEAD^")
    assert driver.sweep() == ["1 commit has not landed"]


def test_a_squash_keeps_the_repos_rule_for_messages(driver, git_hook):
    driver.configure(method="squash")
    git_hook("commit-msg", 'head -1 "$1" | grep -q ^Write')
    assert driver.land(two_commits(driver)).status == "done"
    assert driver.git("log", "-1", "--format=%B").startswith("Write b.txt\n\nRound totals once\n")


def test_a_key_that_cannot_sign_delays_every_landing_and_fails_none(driver, box):
    lands = [driver.finished(name, {name: name}) for name in "ab"]
    driver.git("config", "gpg.program", "false")
    driver.git("config", "commit.gpgSign", "true")
    driver.drain()
    assert [wait.title.partition(" in ")[0] for wait in driver.waits()] == [
        "git cannot sign a commit"
    ]
    driver.git("config", "commit.gpgSign", "false")
    driver.review()
    driver.drain()
    assert (driver.statuses(*lands), driver.waits(), box.alerts()) == (["done", "done"], [], [])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("check", [[], ["true"]])
def test_only_a_check_makes_a_whole_scratch_checkout(driver, box, method, check):
    driver.commit(driver.repo, {".gitattributes": "*.big filter=count\n", "untouched.big": "x"})
    land, log = driver.finished(), box.root / "written"
    driver.commit(driver.repo, {"theirs": "t"})
    driver.configure(method=method, check=check)
    driver.git("config", "filter.count.smudge", f"echo >> {log}; cat")
    assert driver.land(land).status == "done"
    assert log.exists() == bool(check)


@pytest.mark.parametrize(
    ("check", "said"),
    [
        (["true"], "checked"),
        ([], "unchecked: this repo has no check"),
        (["sh", "-c", "echo fixed > a.txt"], "unchecked: the check or its set-up changed a.txt"),
    ],
)
def test_checked_means_that_the_check_passed_on_exactly_that_tree(driver, box, check, said):
    driver.configure(check=check)
    land = driver.finished()
    driver.land(land)
    result = driver.result(land)
    assert result["check"].startswith(said)
    assert result["checked"] == (said == "checked")
    [commit] = box.sql("SELECT title FROM artifacts WHERE kind = 'commit'")
    assert ("unchecked" in commit["title"]) != result["checked"]
    assert (driver.repo / "a.txt").read_text() == "a\n"


def test_a_check_does_not_see_what_an_earlier_one_wrote(driver):
    driver.commit(driver.repo, {".gitignore": "cache\n"})
    driver.configure(check=["sh", "-c", "test ! -e cache && touch cache"])
    lands = [driver.finished(name, {name: name}) for name in "ab"]
    driver.drain()
    assert driver.statuses(*lands) == ["done", "done"]
