"""What is pushed to a pull request, against a plain remote."""

import pytest

from pdx.workspace.changes import deciding, undoing

CONVENTIONAL = """head -1 "$1" | grep -q '^feat: ' && grep -q '^Signed-off-by: ' "$1" """


@pytest.fixture
def opened(driver, box, team, gh_calls, checked):
    """The worktree of an open pull request, whose branch the teammate has out."""
    driver.configure(mode="pr", check=checked, mend=1)
    worktree = driver.worktree_of(first := driver.finished())
    driver.land(first)
    box.run("sh", "-ec", f"git fetch -q; git switch -q {worktree.branch}", cwd=team.clone)
    return worktree


def refuse_force(team):
    team.git("config", "receive.denyNonFastForwards", "true")


def more(driver, worktree, files=None):
    return driver.finished("More", files or {"b": "b"}, worktree.path)


def theirs(box, team, script):
    box.run("sh", "-ec", script, cwd=team.clone)
    return box.git(team.clone, "rev-parse", "HEAD")


@pytest.mark.parametrize("rewrite", ["commit --amend -qm Reworded", "reset -q --hard HEAD~"])
def test_a_branch_that_somebody_rewrote_is_built_on(driver, box, team, opened, rewrite):
    tip = theirs(box, team, f"git rm -q a.txt; touch c; git add c; git {rewrite}; git push -qf")
    kept = team.files(opened.branch)
    refuse_force(team)
    assert driver.land(more(driver, opened)).status == "done"
    assert team.git("rev-parse", f"{opened.branch}~") == tip
    assert team.files(opened.branch) == sorted([*kept, "b"])
    assert "a.txt" not in kept


def test_their_commits_are_checked_with_the_rest(driver, team, opened):
    team.push({"broken": ""})
    before = team.git("rev-parse", opened.branch)
    assert driver.land(more(driver, opened)).status == "queued"
    assert (opened.path / "broken").exists()
    assert team.git("rev-parse", opened.branch) == before


def test_the_forges_merge_of_trunk_and_an_amended_commit_are_both_kept(driver, box, team, opened):
    moves = "git switch -q main; touch t; git add t; git commit -qm T; git push -q"
    tip = theirs(box, team, f"{moves}; git switch -q -; git merge --no-edit main; git push -q")
    refuse_force(team)
    land = more(driver, opened)
    box.run(
        "sh",
        "-ec",
        "git reset -q --soft HEAD~; echo A > a.txt; git commit -qa --amend -m A",
        cwd=opened.path,
    )
    assert driver.land(land).status == "done"
    assert team.git("merge-base", tip, opened.branch) == tip
    assert team.files(opened.branch) == ["README.md", "a.txt", "b", "t"]
    assert team.git("show", f"{opened.branch}:a.txt") == "A"


def test_a_clash_with_their_commit_goes_to_war_with_a_command_that_works(driver, box, team, opened):
    land = more(driver, opened, {"a.txt": "ours\n"})
    team.push({"a.txt": "theirs\n"})
    refuse_force(team)
    driver.land(land)
    run_id = driver.claim(mend := driver.ready("execute"))
    command = box.task(mend.id)["body"].split("Run `")[1].split("`")[0]
    box.run(
        "sh",
        "-c",
        f"{command}; echo both > a.txt; git add .; GIT_EDITOR=true git rebase --continue",
        cwd=opened.path,
    )
    driver.complete(mend, run_id)
    assert driver.land(land).status == "done"
    assert team.git("show", f"{opened.branch}:a.txt") == "both"


def test_a_push_during_the_check_is_taken_in_and_checked(driver, box, team, opened, checked):
    meddle = f"cd {team.clone} && touch t && git add t && git commit -m T && git push"
    driver.configure(mode="pr", check=["sh", "-c", f"{checked[2]}; test -e t || ({meddle})"])
    assert driver.land(land := more(driver, opened)).status == "done"
    assert driver.result(land)["commit"] == team.git("rev-parse", opened.branch)
    assert driver.git("rev-parse", f"{checked.commits()[-1]}^2") == driver.result(land)["commit"]
    assert team.files(opened.branch) == ["README.md", "a.txt", "b", "t"]


def test_the_rule_for_messages_judges_all_that_is_pushed(driver, box, team, gh_calls, git_hook):
    driver.configure(mode="pr", mend=1)
    worktree = driver.worktree_of(land := driver.finished())
    git_hook("commit-msg", f"{CONVENTIONAL} || {{ echo Not by the rules; exit 1; }}")
    driver.land(land)
    assert worktree.branch not in team.git("branch")
    run_id = driver.claim(mend := driver.ready("execute"))
    assert "Not by the rules" in box.task(mend.id)["body"]
    box.git(worktree.path, "commit", "-qs", "--amend", "-m", "feat: add a")
    driver.complete(mend, run_id)
    assert driver.land(land).status == "done"

    # An amended commit makes Hope commit a merge.
    sent = deciding.send_back(driver.store, driver.config, land.id, "Say more")
    run_id = driver.claim(sent.task)
    box.git(worktree.path, "commit", "-qs", "--amend", "-m", "feat: add a, and say more")
    driver.complete(sent.task, run_id)
    assert driver.land(sent.land).status == "done"
    merge = team.git("log", "--merges", "--format=%B", worktree.branch)
    assert merge.startswith("feat: ")
    assert "\nSigned-off-by: " in merge


def test_an_undo_is_worded_as_the_rules_want(driver, box, team, gh_calls, git_hook):
    driver.land(land := driver.finished())
    driver.configure(mode="pr")
    git_hook("commit-msg", """grep -q '^Signed-off-by: ' "$1" """)
    [revert] = undoing.undo(driver.store, driver.config, land.id)
    assert driver.land(revert).status == "done"
    assert "Signed-off-by: " in team.git("log", "-1", driver.result(revert)["branch"])


def test_commits_are_signed_if_the_repo_signs(driver, box, team, gh_calls):
    (signer := box.root / "signer").write_text(
        "#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2\n"
        "printf -- '-----BEGIN PGP SIGNATURE-----\\n\\ndummy\\n-----END PGP SIGNATURE-----\\n'\n"
    )
    signer.chmod(0o755)
    driver.configure(mode="pr")
    worktree = driver.worktree_of(land := driver.finished())
    driver.commit(worktree.path, {"b": "b"})
    log = ("log", "--format=%an %at %s %T", f"main..{worktree.branch}")
    unsigned = driver.git(*log)
    driver.git("config", "gpg.program", str(signer))
    driver.git("config", "commit.gpgSign", "true")
    assert driver.land(land).status == "done"
    assert team.git(*log) == unsigned
    for commit in (worktree.branch, f"{worktree.branch}~"):
        assert "\ngpgsig " in team.git("cat-file", "commit", commit)
