"""A pull request whose War is confined, so that her worktree is lent while others push to it."""

import pytest

from tests.support import fagent, sandboxes
from tests.support.fagent import do, on

pytestmark = pytest.mark.sandbox


def test_a_review_a_reviewers_commit_and_a_conflict_reach_a_confined_war(box, gitea):
    hosted = gitea.repo()
    repo = hosted.clone(box.root / "shop")
    login = hosted.admit(box)
    token = login["token_files"][hosted.site]
    for name in ("pre-push", "commit-msg"):
        (repo / ".git/hooks" / name).write_text(f"#!/bin/sh\ntest ! -s {token}\n")
        (repo / ".git/hooks" / name).chmod(0o755)
    landing = {"mode": "pr", "mend": 2, "wait_for_merge": True, "poll_seconds": 0.3, **login}
    box.write_config("supervisor.toml", {"landing": landing | {"check": ["test", "-s", "cart"]}})

    def war(title, script):
        unseen = f"test ! -s {token}; test ! -e {repo}/README.md"
        steps = (do("run", argv=["sh", "-ec", f"{unseen}; {script}"]), do("commit"))
        return on("execute", *steps, do("artifact", kind="report", body="Done."), title=title)

    agents = fagent.install(
        box,
        war("^Round", "echo ours > cart"),
        war("^Revise", "cat theirs >> cart"),
        war(
            "^Mend", "git merge origin/main && exit 1; git checkout --ours cart; echo both >> cart"
        ),
    )
    sandboxes.for_fagent(box, agents)
    box.open()
    box.add("Round totals", "--to", "execute", "--in", repo, "--land")
    (pull,) = box.wait(lambda: box.sql("SELECT * FROM pull_requests"), "a pull request")
    number, branch = pull["number"], pull["branch"]

    theirs = hosted.push_commit(branch, {"theirs": "theirs\n"})
    hosted.review(number, "REQUEST_CHANGES", "Use my file.")
    (answer,) = box.wait(lambda: hosted.comments(number), "the answer")
    revised = hosted.tip(branch)
    assert f"{revised}.\n\n> Done." in answer

    hosted.push_commit("main", {"cart": "trunk\n"})
    pushed = "SELECT pushed_commit FROM pull_requests WHERE pushed_commit != ?"
    (mended,) = box.wait(lambda: box.sql(pushed, revised), "the mend of the conflict")
    box.git(repo, "merge-base", "--is-ancestor", theirs, mended["pushed_commit"])

    hosted.merge(number)
    box.wait_for_task(pull["task_id"], "done")
    box.wait(lambda: box.sql("SELECT 1 FROM worktrees WHERE state = 'removed'"), "its removal")
    assert box.git(repo, "show", "origin/main:cart").split() == ["ours", "theirs", "both"]
    assert box.alerts() == []
