"""From a bug that War notices in passing to its fix on trunk, in a whole box."""

from pathlib import Path

from tests.stories.landing.test_hold import assert_at_rest
from tests.stories.landing.test_landing import add
from tests.support import fagent
from tests.support.fagent import do, on

BUG = "The total in cart.txt is wrong"


def test_a_suggestion_starts_nothing_until_it_is_accepted_and_then_lands(box):
    repo = box.repo()
    box.write_config("supervisor.toml", {"landing": {"check": ["test", "-e", "README.md"]}})
    notice = do("run", argv=["pithos", "suggest", BUG, "--stdin"], stdin="It should be 42.")
    agents = fagent.install(
        box,
        on("execute", notice, do("write", path="banner.txt"), do("commit"), title="banner"),
        on("triage", do("enqueue", capability="execute", flags=["--land"])),
        on("execute", do("write", path="cart.txt", text="{body}"), do("commit")),
    )
    box.open()
    task, land = add(box, repo, "Add a banner", "At the top.", "--land")
    box.wait_for_task(land, "done")
    assert_at_rest(box)

    report = box.json("pdx", "report", "--json")
    [idea] = report["suggestions"]
    assert (idea["repo"], idea["task_id"], idea["role"]) == (str(repo), task, "war")
    assert not Path(box.task(task)["scope_id"].removeprefix("worktree:")).exists()
    assert {row["id"] for row in box.sql("SELECT id FROM tasks")} == {task, land}
    assert box.sql("SELECT text FROM messages WHERE text LIKE '%cart%'") == []
    line = ("show-options", "-v", "-t", "=pdx--pandora:", "@pdx_status")
    calm = "nothing waits on you | 1 landed"
    box.wait(lambda: calm in box.tmux(*line, check=False), "the tmux line")
    screen = box.run("pdx", "report").stdout
    assert "1 landed, nothing waits on you" in screen
    _, short_id, title = screen.splitlines()[-1].split(maxsplit=2)
    assert title == BUG

    triage = box.json("pdx", "suggestion", "accept", short_id, "--json")["task"]
    assert triage["scope_id"] == f"repo:{repo}"
    box.wait_for_task(triage["id"], "done")
    assert_at_rest(box)

    assert BUG in box.git(repo, "log", "-1", "--format=%s", "main")
    assert "It should be 42." in box.git(repo, "show", "main:cart.txt")
    assert agents.log("claim", task_id=triage["id"], role="toil")
    report = box.json("pdx", "report", "--json")
    landed = {each["title"]: each["checked"] for each in report["landed"]}
    assert (landed, report["suggestions"]) == ({"Add a banner": True, BUG: True}, [])
