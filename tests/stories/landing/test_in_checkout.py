"""Reading and undoing work that ran in the person's own checkout."""

import pytest

from tests.stories.landing.test_hold import assert_at_rest, wait_until_held
from tests.stories.landing.test_landing import BY_BODY
from tests.support import fagent
from tests.support.fagent import do, on
from tests.support.repos.team import Team

WRITE = [do("write", path="{title}"), do("commit")]


@pytest.fixture
def repo(box):
    return box.repo()


def add(box, repo, title):
    return box.add(title, "--to", "execute", "--in", repo)


def commit(box, repo, name):
    (repo / name).write_text("Mine\n")
    box.git(repo, "add", name)
    box.git(repo, "commit", "-qm", f"Write {name}")


def changed(box, task):
    changes = box.json("pdx", "diff", task, "--json")["changes"]
    return [[file["path"] for file in change["files"]] for change in changes]


def test_only_its_own_commit_is_shown_and_undone(box, repo):
    fagent.install(box, on("execute", *WRITE))
    box.open()
    commit(box, repo, "before")
    first, second = add(box, repo, "first"), add(box, repo, "second")
    box.wait_for_task(second, "done")
    commit(box, repo, "after")
    (repo / "after").write_text("Not committed\n")
    assert (changed(box, first), changed(box, second)) == ([["first"]], [["second"]])

    box.run("pdx", "undo", first)

    assert_at_rest(box)
    assert box.git(repo, "ls-files").split() == ["README.md", "after", "before", "second"]
    assert (repo / "after").read_text() == "Not committed\n"
    assert "already undone" in box.error("pdx", "undo", first)["message"]


def test_what_landed_meanwhile_stays_and_a_revert_of_several_commits_is_held(box, repo):
    go = box.root / "go"
    steps = (*WRITE, do("wait", path=go), do("write", path="more"), do("commit"), do("hang"))
    agents = fagent.install(box, on("execute", *steps, title="slow"), BY_BODY)
    box.open()
    task = add(box, repo, "slow")
    agents.wait_for("commit")
    box.add("Other", "--body", "touch other", "--to", "execute", "--in", repo, "--land")
    box.wait(lambda: box.sql("SELECT 1 FROM landings WHERE landed_at NOT NULL"), "the landing")
    go.touch()
    agents.wait_for("commit", 2, task_id=task)
    assert f"pdx task drop {task}" in box.error("pdx", "undo", task)["message"]
    box.run("pdx", "task", "drop", task)
    assert changed(box, task) == [["slow"], ["more"]]

    assert "it waits for you" in box.run("pdx", "undo", task).stdout

    for left in ("more", "slow"):
        [item] = wait_until_held(box)
        assert (repo / left).exists()
        box.run("sh", "-c", item["command"])
        box.wait_for_task(item["id"], "done")
    assert_at_rest(box)
    assert box.git(repo, "ls-files").split() == ["README.md", "other"]


def test_an_undo_does_not_push_what_was_only_in_the_checkout(box, repo):
    team = Team(box, repo)
    box.write_config("supervisor.toml", {"landing": {"push": True}})
    fagent.install(box, on("execute", *WRITE))
    box.open()
    task = add(box, repo, "local")
    box.wait_for_task(task, "done")
    tip = team.tip()

    command = box.error("pdx", "undo", task)["message"].partition("run: ")[2]
    box.run(*command.split(), cwd=repo)

    assert not (repo / "local").exists()
    assert team.tip() == tip


@pytest.mark.parametrize("flags", [[], ["--land"]])
def test_undoing_a_follow_up_leaves_the_work_that_queued_it(box, repo, flags):
    box.write_config("agents.toml", {"agents": {"war": {"enqueues": ["execute", "escalate"]}}})
    follow = do("enqueue", capability="execute", title="next", flags=flags)
    fagent.install(box, on("execute", *WRITE, follow, title="first"), on("execute", *WRITE))
    box.open()
    add(box, repo, "first")
    assert_at_rest(box)
    [task] = box.sql("SELECT id FROM tasks WHERE title = 'next'")

    box.run("pdx", "undo", task["id"])

    assert_at_rest(box)
    assert box.git(repo, "ls-files").split() == ["README.md", "first"]
