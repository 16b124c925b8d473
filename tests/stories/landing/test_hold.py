"""Reading work before it lands, and changing one's mind after, in a clone with a remote."""

import re

import pytest

from tests.stories.landing.test_landing import BY_BODY, add, wait_until_swept
from tests.support import fagent
from tests.support.fagent import do, on, on_message
from tests.support.repos.team import Team

CHECK = ["sh", "-c", "test ! -e broken"]
MEND = on(
    "execute",
    do("run", argv=["git", "merge", "-X", "ours", "--no-edit", "origin/main"]),
    title="^Mend",
)


@pytest.fixture
def repo(box):
    return box.repo()


@pytest.fixture
def team(box, repo):
    box.write_config("supervisor.toml", {"landing": {"push": True, "check": CHECK}})
    return Team(box, repo)


def waiting(box):
    return box.json("pdx", "status", "--json")["waiting"]


def wait_until_held(box, count=1):
    def held():
        found = [each for each in waiting(box) if each["kind"] == "held"]
        return found if len(found) == count else None

    return box.wait(held, f"{count} to be held")


def assert_at_rest(box):
    unfinished = "SELECT 1 FROM tasks WHERE status NOT IN ('done', 'cancelled')"
    box.wait(lambda: not box.sql(unfinished), "all tasks to end")
    wait_until_swept(box)
    live = "SELECT 1 FROM runs WHERE status = 'live' AND agent_kind NOT IN ('pdx', 'pandora')"
    box.wait(lambda: not box.sql(live), "all runs to end")
    assert waiting(box) == []


def test_a_change_is_held_read_sent_back_landed_and_undone(box, repo, team):
    revise = on("execute", do("write", path="wish", text="{body}"), do("commit"), title="^Revise")
    agents = fagent.install(box, revise, BY_BODY)
    box.open("--max-afk", "1")
    task, land = add(box, repo, "Add a", "echo one > a", "--hold")
    wait_until_held(box)
    # The only slot is free, and the queue goes on.
    box.wait_for_task(add(box, repo, "Add b", "touch b", "--land")[1], "done")
    box.close()
    box.open()
    wait_until_held(box)
    shown = box.run("pdx", "diff", task[:-2]).stdout
    assert re.match(r"Held: Add a \(\w{12}, checked\)\n", shown)
    assert "\n+one\n" in shown

    box.run("pdx", "send-back", task, "Say --why, in $(words)")
    [item] = wait_until_held(box)
    [change] = box.json("pdx", "diff", land, "--json")["changes"]
    assert [file["path"] for file in change["files"]] == ["a", "wish"]
    assert "+Say --why, in $(words)" in change["patch"]
    assert team.files() == ["README.md", "b"]

    team.push({"theirs": "t"})
    box.run("sh", "-c", item["command"])
    assert_at_rest(box)
    assert team.files() == ["README.md", "a", "b", "theirs", "wish"]
    [change] = box.json("pdx", "diff", task, "--json")["changes"]
    assert (change["state"], change["commit"], change["checked"]) == ("landed", team.tip(), True)

    runs = len(agents.log("start"))
    undone = box.json("pdx", "undo", task, "--json")["task"]
    assert_at_rest(box)
    assert box.task(undone["id"])["status"] == "done"
    assert team.files() == ["README.md", "b", "theirs"]
    assert len(agents.log("start")) == runs
    assert box.git(repo, "rev-parse", "main") == team.tip()
    assert box.git(repo, "branch", "--format=%(refname:short)") == "main"


def test_it_is_held_however_it_was_routed(box, repo, team):
    ask = do("enqueue", capability="triage", repo=repo, title="Asked", body="x", flags=["--hold"])
    fagent.install(
        box,
        on_message("show me", ask),
        on("intake", do("enqueue", capability="triage", repo=repo)),
        on("triage", do("enqueue", capability="execute")),
        on("execute", do("write", path="{task}"), do("commit")),
    )
    box.open()
    box.run("pdx", "tell", "pandora", "show me first")
    box.run("pdx", "add", "Through Envy", "--to", "intake", "--hold")
    box.run("pdx", "recipe", "run", "bugfix", "--in", repo, "--set", "bug=x", "--hold")

    held = wait_until_held(box, 3)
    assert team.files() == box.git(repo, "ls-files").split() == ["README.md"]
    landed = box.json("pdx", "land", *(each["id"] for each in held), "--json")["tasks"]
    assert len(landed) == 3
    assert_at_rest(box)
    assert len(team.files()) == 5


def test_pandora_may_do_all_but_release(box, repo, team):
    run = do("run", argv=["sh", "-c", "{line} > {out} 2>&1; echo $? >> {out}"])
    revise = on("execute", do("write", path="more"), do("commit"), title="^Revise")
    fagent.install(box, on_message(r"run (?P<line>.*) into (?P<out>\S+)", run), revise, BY_BODY)
    box.open()
    task, land = add(box, repo, "Add a", "echo one > a", "--hold")
    [item] = wait_until_held(box)

    def she_runs(line):
        out = box.root / f"said-{len(list(box.root.glob('said-*')))}"
        box.run("pdx", "tell", "pandora", f"run {line} into {out}")
        box.wait(lambda: out.exists() and out.read_text()[-3:] in ("\n0\n", "\n2\n"), line)
        return out.read_text()

    assert "+one" in she_runs(f"pdx diff {task}")
    assert "Only a person may" in she_runs(f"pdx land {task}")
    assert "Only a person may" in she_runs("pdx worktree land add-a")
    she_runs(f"pdx task edit {land} --go-ahead")
    she_runs(f"pdx task replay {land} --reason go")
    assert [each["key"] for each in wait_until_held(box)] == [item["key"]]
    assert "Sent back" in she_runs(f"pdx send-back {task} More")
    wait_until_held(box)
    assert team.files() == ["README.md"]

    box.run("pdx", "land", task)
    box.wait_for_task(land, "done")
    assert "Revert" in she_runs(f"pdx undo {task}")
    box.run("sh", "-c", wait_until_held(box)[0]["command"])
    assert_at_rest(box)
    assert team.files() == ["README.md"]


def test_one_command_repairs_a_conflict_of_a_landing_and_of_its_undo(box, repo, team):
    fagent.install(box, MEND, BY_BODY)
    box.open()
    task, land = add(box, repo, "Add a", "echo ours > a", "--hold")
    wait_until_held(box)
    team.push({"a": "theirs\n"})
    box.run("pdx", "land", task)
    box.wait_for_task(land, "failed")
    box.run("sh", "-c", waiting(box)[0]["command"])
    wait_until_held(box)
    assert "\n-theirs\n+ours\n" in box.run("pdx", "diff", task).stdout
    box.run("pdx", "land", task)
    assert_at_rest(box)

    team.push({"a": "later\n"})
    box.wait_for_task(box.json("pdx", "undo", task, "--json")["task"]["id"], "failed")
    box.run("sh", "-c", waiting(box)[0]["command"])
    box.run("sh", "-c", wait_until_held(box)[0]["command"])
    assert_at_rest(box)
    assert team.git("show", "main:a") == "theirs"


def test_held_work_that_is_dropped_is_kept_and_can_still_land(box, repo, team):
    fagent.install(box, BY_BODY)
    box.open()
    task, _ = add(box, repo, "Add a", "echo one > a", "--hold")
    wait_until_held(box)
    box.run("pdx", "task", "drop", task)
    wait_until_swept(box, kept=1)
    assert waiting(box) == []
    assert box.run("pdx", "diff", task, "--stat").stdout.startswith("Kept: Add a")

    box.run("pdx", "land", task)
    assert_at_rest(box)
    assert team.files() == ["README.md", "a"]
    assert box.run("pdx", "diff", task, "--stat").stdout.startswith("Landed: Add a")


def test_running_work_is_read_and_put_on_hold(box, repo, team):
    go = box.root / "go"
    steps = (do("write", path="a", text="one\n"), do("wait", path=go), do("commit"))
    agents = fagent.install(box, on("execute", *steps))
    box.open()
    task, _ = add(box, repo, "Add a", "a", "--land")
    agents.wait_for("write")
    shown = box.run("pdx", "diff", task).stdout
    assert shown.startswith("Under way: Add a")
    assert "\n+one\n" in shown

    box.run("pdx", "task", "edit", task, "--hold")
    go.touch()
    [item] = wait_until_held(box)
    assert team.files() == ["README.md"]
    box.run("sh", "-c", item["command"])
    assert_at_rest(box)
    assert team.files() == ["README.md", "a"]
