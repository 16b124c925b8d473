"""Landing in a whole box, in a repo where the person and a teammate also work."""

import pytest

from tests.stories.landing.test_landing import BY_BODY, add
from tests.support import fagent
from tests.support.fagent import do, on, on_message
from tests.support.repos.team import Team


def status(box):
    return box.json("pdx", "status", "--json")


@pytest.mark.parametrize(
    ("trap", "files"), [("''", 1), ("-", 303)], ids=["git is killed", "git can finish"]
)
def test_closing_during_the_fast_forward_leaves_the_checkout_wholly_old_or_new(box, trap, files):
    """Scenario A7."""
    repo, slow, reached = box.repo(), box.root / "slow", box.root / "reached"
    slow.touch()
    (repo / ".git/info/attributes").write_text("*.slow filter=slow\n")
    sleep = f"(trap {trap} TERM; touch {reached}; exec sleep 600)"
    hang = f"trap '' TERM; if test -d .git -a -e {slow}; then {sleep}; fi; cat"
    box.git(repo, "config", "filter.slow.smudge", hang)
    grace = 0.5 if files == 1 else 60
    box.write_config("supervisor.toml", {"supervisor": {"stop_grace_seconds": grace}})
    fagent.install(box, BY_BODY)
    box.open()
    _, land = add(box, repo, "Many", "echo new > README.md; touch $(seq 300) m.slow z", "--land")
    box.wait(reached.exists)
    assert (repo / "300").exists()

    box.close()

    assert len([file for file in repo.iterdir() if file.name != ".git"]) == files
    assert box.git(repo, "status", "--porcelain") == ""
    assert not (repo / ".git/index.lock").exists()
    slow.unlink()
    box.open()
    ended = box.wait_for_task(land, "done", "failed")
    assert (ended["status"], ended["attempts"]) == ("done", 1)
    assert len(box.git(repo, "ls-files").split()) == 303
    assert box.git(repo, "status", "--porcelain") == ""


def test_a_stale_lock_is_one_item_and_the_landings_go_on_unaided(box):
    """Scenario A8."""
    repo = box.repo()
    (repo / ".git/index.lock").touch()
    fagent.install(box, BY_BODY)
    box.open()
    lands = [add(box, repo, name, f"touch {name}", "--land")[1] for name in "abc"]
    box.wait(lambda: all(box.task(land)["parked"] for land in lands), "all three to wait")

    [item] = status(box)["waiting"]
    assert (item["kind"], item["command"]) == ("landing", f"rm {repo}/.git/index.lock")
    shown = box.run("pdx", "status").stdout
    assert "index.lock is taken" in shown
    assert item["command"] in shown
    box.run("sh", "-c", item["command"])

    for land in lands:
        assert box.wait_for_task(land, "done", "failed")["status"] == "done"
    assert status(box)["waiting"] == box.alerts() == []


def test_status_says_when_the_persons_trunk_cannot_follow(box):
    repo = box.repo()
    team = Team(box, repo)
    box.git(repo, "commit", "--allow-empty", "-m", "Private")
    box.write_config("supervisor.toml", {"landing": {"push": True}})
    fagent.install(box, BY_BODY)
    box.open()
    box.wait_for_task(add(box, repo, "Add a", "touch a", "--land")[1], "done")

    shown = box.run("pdx", "status").stdout
    assert "Your main is behind origin/main" in shown
    assert f"git -C {repo} rebase --autostash --fork-point origin/main main" in shown
    assert status(box)["waiting"] == []
    box.git(repo, "reset", "--hard", "HEAD^")
    box.wait(lambda: not status(box)["trunks_behind"], "the trunk to follow")
    assert box.git(repo, "rev-parse", "main") == team.tip()


@pytest.mark.parametrize("switch", [["-c", "wip"], ["--detach"]])
def test_pandoras_route_and_the_recipes_work_on_any_branch(box, switch):
    repo = box.repo()
    box.git(repo, "switch", *switch)
    ask = do("enqueue", capability="triage", repo=repo, title="Asked", body="Asked")
    plan = do("enqueue", capability="execute", flags=["--worktree", "--land"])
    work = on("execute", do("write", path="{task}"), do("commit"))
    fagent.install(box, on_message("please", ask), on("triage", plan), work)
    box.open()

    box.run("pdx", "tell", "pandora", "please")
    for name, given in {"bugfix": "bug=x", "feature": "goal=y", "review": "subject=z"}.items():
        box.run("pdx", "recipe", "run", name, "--in", repo, "--set", given)

    landed = "SELECT 1 FROM tasks WHERE capability = 'land' AND status = 'done'"
    box.wait(lambda: len(box.sql(landed)) == 3 or box.alerts(), "three landings")
    box.wait(lambda: not box.sql("SELECT 1 FROM tasks WHERE status != 'done'") or box.alerts())
    assert box.alerts() == []
    assert len(box.git(repo, "ls-tree", "--name-only", "main").split()) == 5
    assert [file.name for file in repo.iterdir() if file.name != ".git"] == ["README.md"]
