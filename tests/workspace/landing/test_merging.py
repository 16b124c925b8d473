"""What lands, and in what shape."""

import pytest

METHODS = ["merge", "squash", "rebase"]


def two_commits(bench):
    land = bench.finished("Round totals once", {"a.txt": "a\n"})
    bench.commit(bench.worktree_of(land).path, {"b.txt": "b\n"})
    return land


def files(bench):
    return bench.git("ls-tree", "-r", "--name-only", "main").split()


@pytest.mark.parametrize(
    ("method", "subjects"),
    [
        ("merge", ['Merge "Round totals once" into main']),
        ("squash", ["Round totals once"]),
        ("rebase", ["Write b.txt", "Write a.txt"]),
    ],
)
def test_each_method_lands_the_checked_commit_and_says_what_it_did(
    bench, checked, method, subjects
):
    bench.configure(method=method, check=checked)
    for setting in ("merge.ff=false", "merge.log=true", "merge.verifySignatures=true"):
        bench.git("config", *setting.split("="))
    land = two_commits(bench)
    bench.commit(bench.repo, {"theirs": "t"})
    before = bench.git("rev-parse", "main")
    assert bench.land(land).status == "done"
    assert bench.git("log", "--first-parent", "--format=%s", f"{before}..").split("\n") == subjects
    assert bench.git("rev-list", "--count", "--merges", "main") == str(int(method == "merge"))
    assert checked.commits() == [bench.git("rev-parse", "main")]
    if method != "rebase":
        body = bench.git("log", "-1", "--format=%b")
        assert body.startswith("- Write a.txt\n- Write b.txt\n")
        assert body.endswith(f"Pdx-Task: {land.id}")
    assert "b.txt | 1 +" in dict(bench.artifacts(land))["diff_summary"]
    assert bench.sweep() == []
    assert bench.branches() == ["main"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rewrite", ["reset --hard HEAD^", "commit --amend -a -m Amended"])
def test_a_commit_that_the_person_dropped_or_amended_does_not_come_back(bench, method, rewrite):
    """Scenario A4."""
    bench.configure(method=method)
    bench.git("config", "core.logAllRefUpdates", "false")
    bench.commit(bench.repo, {"oops": "secret"})
    dropped, land = bench.git("rev-parse", "main"), two_commits(bench)
    (bench.repo / "oops").write_text("fixed")
    bench.git(*rewrite.split())
    bench.git("reflog", "expire", "--expire=now", "--all")
    assert bench.land(land).status == "done"
    assert dropped not in bench.git("rev-list", "main")
    assert files(bench) == ["README.md", "a.txt", "b.txt", *["oops"] * ("amend" in rewrite)]
    assert "secret" not in bench.git("log", "-p", "main")
    assert bench.sweep() == []


def test_nor_does_one_that_the_agent_had_merged_in(bench, box):
    land = bench.finished()
    bench.commit(bench.repo, {"oops": "secret"})
    box.git(bench.worktree_of(land).path, "merge", "--no-edit", "main")
    bench.git("reset", "--hard", "HEAD^")
    assert bench.land(land).status == "done"
    assert files(bench) == ["README.md", "a.txt"]


def test_work_that_the_person_tried_out_on_trunk_still_lands_whole(bench):
    land = bench.finished()
    worktree = bench.worktree_of(land)
    bench.git("merge", "--no-ff", "--no-edit", worktree.branch)
    bench.git("reset", "--hard", "HEAD^")
    bench.commit(worktree.path, {"b.txt": "b"})
    assert bench.land(land).status == "done"
    assert files(bench) == ["README.md", "a.txt", "b.txt"]


def test_a_conflict_with_an_amended_commit_gives_a_command_that_leaves_it_behind(bench, box):
    bench.commit(bench.repo, {"a.txt": "old\n"})
    dropped, land = bench.git("rev-parse", "main"), bench.finished(files={"a.txt": "ours\n"})
    (bench.repo / "a.txt").write_text("amended\n")
    bench.git("commit", "--amend", "-am", "Amended")
    assert bench.land(land).status == "failed"
    box.run("sh", "-c", box.alerts()[0]["body"].split("`")[1], check=False)
    path = bench.worktree_of(land).path
    (path / "a.txt").write_text("both\n")
    box.run("sh", "-c", "git add . && GIT_EDITOR=true git rebase --continue", cwd=path)
    assert bench.land(bench.replay(land)).status == "done"
    assert (bench.repo / "a.txt").read_text() == "both\n"
    assert dropped not in bench.git("rev-list", "main")


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_a_fix_made_in_a_merge_commit_survives_a_linear_landing(bench, box, method):
    bench.configure(method=method)
    land = bench.finished()
    bench.commit(bench.repo, {"theirs": "t"})
    path = bench.worktree_of(land).path
    box.git(path, "merge", "--no-commit", "main")
    bench.commit(path, {"fix": "f"})
    assert bench.land(land).status == "done"
    assert files(bench) == ["README.md", "a.txt", "fix", "theirs"]
    assert bench.git("rev-list", "--merges", "main") == ""


@pytest.mark.parametrize("method", METHODS)
def test_more_work_in_a_worktree_that_has_landed_lands_alone(bench, method):
    bench.configure(method=method)
    land = bench.finished()
    bench.land(land)
    bench.commit(bench.repo, {"a.txt": "edited since\n"})
    more = bench.finished("More", {"b.txt": "b"}, bench.worktree_of(land).path)
    assert bench.land(more).status == "done"
    assert (bench.repo / "a.txt").read_text() == "edited since\n"
    assert (bench.repo / "b.txt").exists()
    assert bench.sweep() == []


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_a_change_that_trunk_already_has_adds_no_commit(bench, method):
    bench.configure(method=method)
    land = bench.finished()
    bench.commit(bench.repo, {"a.txt": "a\n", "more": "m"})
    before = bench.git("rev-parse", "main")
    assert bench.land(land).status == "done"
    assert bench.git("rev-parse", "main") == before
    assert bench.sweep() == []


def test_a_squashed_branch_is_kept_if_the_person_takes_the_squash_off_trunk(bench):
    bench.configure(method="squash")
    bench.land(bench.finished())
    bench.git("reset", "--hard", "HEAD^")
    assert bench.sweep() == ["1 commit has not landed"]


def test_a_squash_keeps_the_repos_rule_for_messages(bench, git_hook):
    bench.configure(method="squash")
    git_hook("commit-msg", 'head -1 "$1" | grep -q ^Write')
    assert bench.land(two_commits(bench)).status == "done"
    assert bench.git("log", "-1", "--format=%B").startswith("Write b.txt\n\nRound totals once\n")


def test_a_key_that_cannot_sign_delays_every_landing_and_fails_none(bench, box):
    lands = [bench.finished(name, {name: name}) for name in "ab"]
    bench.git("config", "gpg.program", "false")
    bench.git("config", "commit.gpgSign", "true")
    bench.drain()
    assert [wait.title.partition(" in ")[0] for wait in bench.waits()] == [
        "git cannot sign a commit"
    ]
    bench.git("config", "commit.gpgSign", "false")
    bench.review()
    bench.drain()
    assert (bench.statuses(*lands), bench.waits(), box.alerts()) == (["done", "done"], [], [])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("check", [[], ["true"]])
def test_only_a_check_makes_a_whole_scratch_checkout(bench, box, method, check):
    bench.commit(bench.repo, {".gitattributes": "*.big filter=count\n", "untouched.big": "x"})
    land, log = bench.finished(), box.root / "written"
    bench.commit(bench.repo, {"theirs": "t"})
    bench.configure(method=method, check=check)
    bench.git("config", "filter.count.smudge", f"echo >> {log}; cat")
    assert bench.land(land).status == "done"
    assert log.exists() == bool(check)


@pytest.mark.parametrize(
    ("check", "said"),
    [
        (["true"], "checked"),
        ([], "unchecked: this repo has no check"),
        (["sh", "-c", "echo fixed > a.txt"], "unchecked: the check or its set-up changed a.txt"),
    ],
)
def test_checked_means_that_the_check_passed_on_exactly_that_tree(bench, box, check, said):
    bench.configure(check=check)
    land = bench.finished()
    bench.land(land)
    result = bench.result(land)
    assert result["check"].startswith(said)
    assert result["checked"] == (said == "checked")
    [commit] = box.sql("SELECT title FROM artifacts WHERE kind = 'commit'")
    assert ("unchecked" in commit["title"]) != result["checked"]
    assert (bench.repo / "a.txt").read_text() == "a\n"


def test_a_check_does_not_see_what_an_earlier_one_wrote(bench):
    bench.commit(bench.repo, {".gitignore": "cache\n"})
    bench.configure(check=["sh", "-c", "test ! -e cache && touch cache"])
    lands = [bench.finished(name, {name: name}) for name in "ab"]
    bench.drain()
    assert bench.statuses(*lands) == ["done", "done"]
