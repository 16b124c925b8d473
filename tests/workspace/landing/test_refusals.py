"""One cause is one item, whoever says no, and the command shown with it repairs it."""

import shlex

import pytest

from pdx.store.records import tasks
from pdx.workspace import git
from tests.support.cli import InProcess


def three(driver):
    return [driver.finished(name, {name: name}) for name in "abc"]


def assert_one_alert_then_all_land(driver, box, lands, repair):
    driver.drain()
    assert driver.statuses(*lands) == ["queued"] * 3
    [alert] = box.alerts()
    repair()
    driver.review()
    driver.drain()
    assert driver.statuses(*lands) == ["done"] * 3
    assert [each["status"] for each in box.alerts()] == ["done"]
    return alert["body"]


def run_shown(driver, box):
    [wait] = driver.waits()
    box.run("sh", "-c", wait.command)


@pytest.mark.parametrize("key", ["check", "setup"])
def test_an_outage_is_not_blamed_on_the_changes(driver, box, key):
    down = box.root / "down"
    driver.configure(**{"check": ["true"], key: ["test", "!", "-e", str(down)]}, mend=2)
    driver.land(driver.finished("First", {"first": ""}))
    lands = three(driver)
    down.touch()
    assert "outside the repo" in assert_one_alert_then_all_land(driver, box, lands, down.unlink)


def test_the_command_for_a_trunk_whose_setup_fails_can_fix_it(driver, box, team):
    driver.configure(push=True, setup=["test", "!", "-e", "bad.lock"], check=["true"])
    lands = three(driver)
    team.push({"bad.lock": ""})

    def repair():
        InProcess(box).run(*shlex.split(driver.waits()[0].command))
        [row] = box.sql("SELECT id FROM tasks WHERE title LIKE 'Make `test %'")
        with driver.store.read() as tx:
            fix = tasks.get(tx, row["id"])
        run_id = driver.claim(fix)
        box.run("sh", "-c", "git rm bad.lock && git commit -m Fix", cwd=driver.worktree(fix).path)
        driver.complete(fix, run_id)

    assert_one_alert_then_all_land(driver, box, lands, repair)


def test_a_gh_that_is_logged_out_fails_no_landing(driver, box, team, gh_calls):
    gh = box.root / "bin/gh"
    working = gh.read_text()
    gh.write_text("#!/bin/sh\necho 'To get started, please run:  gh auth login' >&2; exit 4\n")
    driver.configure(mode="pr")
    body = assert_one_alert_then_all_land(
        driver, box, three(driver), lambda: gh.write_text(working)
    )
    assert body.endswith("Run: gh auth login")


def test_a_remote_that_takes_no_branch_fails_no_landing(driver, box, team, gh_calls, git_hook):
    guard = git_hook("pre-receive", "echo Read-only for now; exit 1", team.origin)
    driver.configure(mode="pr")
    assert "Read-only" in assert_one_alert_then_all_land(driver, box, three(driver), guard.unlink)


def test_a_pre_push_git_hook_that_refuses_trunk_itself_fails_no_landing(
    driver, box, team, git_hook
):
    git_hook("pre-push", "test ! -e untidy || { echo Untidy; exit 1; }")
    tip = team.push({"untidy": ""})

    def repair():
        assert team.tip() == tip
        team.push({"untidy": None})

    assert "Untidy" in assert_one_alert_then_all_land(driver, box, three(driver), repair)


def test_a_change_that_the_remote_alone_refuses_goes_back(driver, box, team, git_hook):
    script = "read old new ref; if git cat-file -e $new:big; then echo Too large; exit 1; fi"
    git_hook("pre-receive", script, team.origin)
    driver.configure(push=True, mend=2)
    lands = [driver.finished(name, {name: name}) for name in ("big", "small")]
    driver.drain()
    assert driver.statuses(*lands) == ["queued", "done"]
    [mend] = box.sql("SELECT body FROM tasks WHERE title = 'Mend: big'")
    assert "Too large" in mend["body"]
    assert driver.waits() == []


def test_a_renamed_default_branch_is_followed_and_not_made_again(driver, box, team):
    driver.configure(push=True, check=["test", "-e", "README.md"])
    driver.commit(driver.repo, {"private": "p"})
    land = driver.finished()
    team.git("branch", "-m", "main", "develop")
    driver.land(land)
    InProcess(box).run(*shlex.split(driver.waits()[0].command), "--yes")
    driver.reload()
    driver.review()
    driver.drain()
    assert team.git("for-each-ref", "--format=%(refname)") == "refs/heads/develop"
    assert team.files("develop") == ["README.md", "a.txt"]


def test_a_stale_lock_on_the_remotes_trunk_is_named(driver, box, team, monkeypatch):
    monkeypatch.setattr(git, "_LOCK_PATIENCE", 0)
    land = driver.finished()
    team.push({"t": "t"})
    (driver.repo / ".git/refs/remotes/origin/main.lock").touch()
    driver.land(land)
    run_shown(driver, box)
    driver.review()
    assert driver.land(land).status == "done"


def test_the_command_for_a_trunk_behind_keeps_edits_and_drops_what_was_purged(driver, box, team):
    clean = team.tip()
    team.push({"secret": "s"})
    driver.land(driver.finished("a", {"a": "a"}))
    driver.commit(driver.repo, {"private": "p"})
    (driver.repo / "private").write_text("Edited.")
    team.git("update-ref", "refs/heads/main", clean)
    driver.land(driver.finished("b", {"b": "b"}))
    run_shown(driver, box)
    assert driver.git("ls-files").split() == ["README.md", "b", "private"]
    assert (driver.repo / "private").read_text() == "Edited."


def test_the_command_for_a_conflict_works_where_merges_must_fast_forward(driver, box, team):
    driver.git("config", "merge.ff", "only")
    land = driver.finished("Mine", {"README.md": "mine"})
    team.push({"README.md": "theirs"})
    driver.land(land)
    command = box.alerts()[0]["body"].split("Run `")[1].split("`")[0]
    assert "CONFLICT" in box.run("sh", "-c", command, check=False).stdout


def test_the_command_for_a_check_that_reads_their_checkout_replaces_it(driver, box):
    driver.commit(driver.repo, {"Makefile": "test:\n\ttest -e README.md\n"})
    driver.configure(check=["make", "-C", str(driver.repo), "test"])
    land = driver.finished()
    driver.land(land)
    InProcess(box).run(*shlex.split(driver.waits()[0].command), "--yes")
    driver.reload()
    driver.review()
    assert driver.land(land).status == "done"


def test_a_reviewers_commit_on_a_pull_request_is_kept(driver, box, team, gh_calls):
    driver.configure(mode="pr")
    worktree = driver.worktree_of(first := driver.finished())
    driver.land(first)
    box.run("sh", "-ec", f"git fetch -q; git switch -q {worktree.branch}", cwd=team.clone)
    team.push({"suggested": "s"})
    more = driver.finished("More", {"b": "b"}, worktree.path)
    assert driver.land(more).status == "done"
    assert team.files(worktree.branch) == ["README.md", "a.txt", "b", "suggested"]


def test_a_pull_request_takes_more_work_that_has_met_a_private_commit(driver, box, team, gh_calls):
    driver.configure(mode="pr")
    worktree = driver.worktree_of(first := driver.finished())
    driver.land(first)
    driver.commit(driver.repo, {"private": "p"})
    team.push({"t": "t"})
    more = driver.finished("More", {"b": "b"}, worktree.path)
    box.git(worktree.path, "merge", "--no-edit", "main")
    assert driver.land(more).status == "done"
    assert team.files(worktree.branch) == ["README.md", "a.txt", "b", "t"]
    assert not team.has(driver.git("rev-parse", "main"))


def test_a_long_title_fits_a_rule_for_the_width_of_messages(driver, git_hook):
    git_hook("commit-msg", """head -1 "$1" | grep -q ^Write && ! grep -q '.\\{101\\}' "$1" """)
    driver.configure(method="squash")
    assert driver.land(driver.finished("word " * 24)).status == "done"


@pytest.mark.parametrize("name", ["commit-msg", "pre-push"])
def test_git_hooks_that_only_the_setup_installs_judge_the_landing(driver, box, team, name):
    """As husky's, in a clone where the person has not run `npm install`."""
    driver.commit(driver.repo, {".gitignore": ".hooks\n"})
    driver.git("push", "origin", "main")
    (script := box.root / name).write_text("#!/bin/sh\n! test -e a.txt -a -e .landing\n")
    script.chmod(0o755)
    install = f"mkdir .hooks; cp {script} .hooks; git config core.hooksPath .hooks"
    driver.configure(push=True, method="squash", setup=["sh", "-c", install])
    land = driver.finished()
    box.run(
        "sh", "-c", "touch .landing; git add .; git commit -nm B", cwd=driver.worktree_of(land).path
    )
    assert driver.land(land).status == "failed"
    assert "a.txt" not in team.files()
