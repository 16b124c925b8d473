"""Changing your mind takes one command, whatever state the work is in."""

import json
import shlex
from pathlib import Path

import pytest

from tests.support import fagent
from tests.support.fagent import do, on, on_message

WRITE = [do("write", path="{title}.txt"), do("commit")]
LAND = ["--worktree", "--land"]


@pytest.fixture
def repo(box):
    return box.repo()


def add(box, repo, title, *flags):
    """Returns the ids of the task and of its landing."""
    queued = box.json("pdx", "add", title, "--to", "execute", "--in", repo, *LAND, *flags, "--json")
    return queued["task"]["id"], queued["land"]["id"]


def remind(task):
    """The step in which Pandora asks to hear when the task is done."""
    return do("enqueue", capability="escalate", scope="global", title="Report", body="Tell them.",
              flags=["--chain", "none", "--gate-on", task])  # fmt: skip


def drop(box, *tasks):
    return box.json("pdx", "task", "drop", *tasks, "--json")["dropped"]


def assert_nothing_is_left(box):
    unfinished = "SELECT title, status FROM tasks WHERE status NOT IN ('done', 'cancelled')"
    assert box.sql(unfinished) == []
    at_work = """SELECT agent_kind FROM launches JOIN runs ON id = run_id
                 WHERE phase != 'gone' AND agent_kind != 'pandora'"""
    box.wait(lambda: box.sql(at_work) == [], "every run to end")
    assert box.json("pdx", "status", "--json")["waiting"] == []
    assert box.sql("SELECT name FROM schedules UNION SELECT name FROM monitors") == []
    assert box.sql(unfinished) == []


def test_queued_work_is_reordered_reworded_told_and_dropped(box, repo):
    agents = fagent.install(box, on("execute", do("write", path="{title}.txt", text="{body}"),
                                    do("inbox"), do("commit")))  # fmt: skip
    first, _ = add(box, repo, "first")
    unwanted = add(box, repo, "unwanted")
    misworded, landing = add(box, repo, "misworded")
    needed, _ = add(box, repo, "needed")
    urgent, _ = add(box, repo, "urgent", "--after", needed, "--priority", "9")

    box.run("pdx", "task", "edit", landing, "--title", "right", "--body", "Mine", "--priority", "5")
    box.run("pdx", "tell", first, "Use tabs.")
    [dropped] = drop(box, *unwanted)
    box.open("--max-afk", "1")

    assert (dropped["cancelled_task_ids"], dropped["kept"]) == (list(unwanted), [])
    box.wait(lambda: (repo / "first.txt").exists(), "the last to land")
    claims = [entry["task_id"] for entry in agents.log("claim", role="war")]
    assert claims == [needed, urgent, misworded, first]
    assert (repo / "right.txt").read_text().strip() == "Mine"
    assert box.task(landing)["title"] == "Land: right"
    [told] = box.sql("SELECT * FROM messages WHERE text = 'Use tabs.'")
    assert told["read_by_run_id"] == agents.log("claim", task_id=first)[0]["run_id"]
    box.wait(lambda: not box.sql("SELECT 1 FROM tasks WHERE completed_at IS NULL"))
    assert_nothing_is_left(box)


def test_running_work_from_toil_is_dropped_with_its_landing_reminder_and_wakeup(box, repo):
    wakeup = do("run", argv=shlex.split("pithos wakeup add --after 2h --title Look"))
    agents = fagent.install(
        box,
        on("triage", do("enqueue", capability="execute", flags=LAND)),
        on(
            "execute",
            *WRITE,
            do("write", path="loose.txt"),
            wakeup,
            do("say", text="."),
            do("hang"),
        ),
        on_message("remind (?P<id>.*)", remind("{id}"), role="pandora"),
    )
    box.open()
    request = box.add("doomed", "--in", repo)
    war = agents.wait_for("say", role="war")
    box.run("pdx", "tell", "pandora", f"remind {request}")
    agents.wait_for("enqueue", role="pandora")
    refusal = box.error("pdx", "task", "edit", request, "--title", "Too late")
    assert f"pdx tell {war['task_id']}" in refusal["message"]
    box.run("pdx", "task", "edit", request, "--priority", "3")
    assert box.sql("SELECT priority FROM tasks WHERE capability = 'land'") == [{"priority": 3}]
    assert box.json("pdx", "tell", request, "Wait.", "--json")["message"]["run_id"] == war["run_id"]

    said = box.run("pdx", "task", "drop", request).stdout

    assert war["pid"] not in [process.pid for process in box.processes()]
    [worktree] = box.json("pdx", "worktree", "list", "--json")["worktrees"]
    assert "Ended 1 run, cancelled 3 tasks, removed 1 wakeup." in said
    assert f"1 commit and 1 uncommitted file on the branch {worktree['branch']}" in said
    assert worktree["path"] in said
    box.wait(lambda: box.sql("SELECT 1 FROM worktrees WHERE kept_reason NOT NULL"), "a sweep")
    assert (Path(worktree["path"]) / "loose.txt").exists()
    assert not (repo / "doomed.txt").exists()
    assert box.sql("SELECT state FROM messages WHERE text = 'Wait.'") == [{"state": "withdrawn"}]
    assert box.alerts() == []
    assert_nothing_is_left(box)


def test_work_is_dropped_during_its_check_and_can_be_taken_up_again(box, repo):
    began, go = box.root / "began", box.root / "go"
    check = f"echo $$ > {began}; until [ -e {go} ]; do sleep 0.05; done"
    box.write_config("supervisor.toml", {"landing": {"check": ["sh", "-c", check]}})
    fagent.install(box, on("execute", *WRITE))
    box.open()
    task, landing = add(box, repo, "slow")
    checker = int(box.wait(lambda: began.exists() and began.read_text().strip()))

    [dropped] = drop(box, task)

    assert (dropped["cancelled_task_ids"], dropped["landed_task_ids"]) == ([landing], [])
    assert checker not in [process.pid for process in box.processes()]
    assert dropped["kept"][0]["commits"] == 1
    assert box.git(repo, "log", "--format=%s") == "Start"
    assert_nothing_is_left(box)
    go.touch()
    box.run("pdx", "task", "replay", landing)
    box.wait_for_task(landing, "done")
    assert (repo / "slow.txt").exists()


@pytest.mark.parametrize("then", ["wait", "true"], ids=["under way", "left a server"])
def test_a_drop_ends_the_set_up_of_its_worktree(box, repo, then):
    began = box.root / "began"
    setup = f"sleep 600 >/dev/null 2>&1 & echo $! > {began}; {then}"
    box.write_config("supervisor.toml", {"landing": {"setup": ["sh", "-c", setup]}})
    agents = fagent.install(box, on("execute", *WRITE, do("hang")))
    box.open()
    task, _ = add(box, repo, "served")
    server = int(box.wait(lambda: began.exists() and began.read_text().strip()))
    if then == "true":
        agents.wait_for("commit")
    assert server in [process.pid for process in box.processes()]

    drop(box, task)

    assert server not in [process.pid for process in box.processes()]
    box.close()
    assert box.alerts() == []
    assert_nothing_is_left(box)


def test_held_work_is_dropped_and_kept(box, repo):
    fagent.install(box, on("execute", *WRITE))
    box.open()
    task, landing = add(box, repo, "held", "--hold")
    box.wait(lambda: box.task(landing)["parked"], "the hold")
    assert "pdx send-back" in box.error("pdx", "task", "edit", task, "--body", "Other")["message"]

    [dropped] = drop(box, task)

    assert dropped["cancelled_task_ids"] == [landing]
    assert_nothing_is_left(box)
    assert "held.txt" in box.run("pdx", "diff", task).stdout
    assert not (repo / "held.txt").exists()


def test_a_drop_that_comes_just_after_trunk_moved_says_so(box, repo):
    remote, arrived = box.root / "remote.git", box.root / "arrived"
    box.git(box.root, "clone", "-q", "--bare", repo, remote)
    box.git(repo, "remote", "add", "origin", remote)
    hook = remote / "hooks" / "post-receive"
    hook.write_text(f"#!/bin/sh\ntouch {arrived}\nexec sleep 600\n")
    hook.chmod(0o755)
    box.write_config("supervisor.toml", {"landing": {"push": True}})
    fagent.install(box, on("execute", *WRITE))
    box.open()
    task, landing = add(box, repo, "quick")
    box.wait(arrived.exists)

    assert f"pdx undo {landing}" in box.run("pdx", "task", "drop", task).stdout

    result = json.loads(box.wait_for_task(landing, "done")["result_json"])
    assert result["commit"] == box.git(remote, "rev-parse", "main")
    assert_nothing_is_left(box)


def test_broken_work_is_dropped_or_corrected_and_landed_work_points_to_undo(box, repo):
    box.write_config("supervisor.toml", {"landing": {"check": ["test", "!", "-e", "red.txt"]}})
    agents = fagent.install(
        box, on("execute", *WRITE, do("fail"), title="bad"), on("execute", do("inbox"), *WRITE)
    )
    box.open()
    failed, red, vague = (add(box, repo, title) for title in ("bad", "red", "badly-put"))
    box.wait(lambda: len(box.alerts()) == 3, "three alerts")
    [alert] = [each["id"] for each in box.alerts() if each["title"] == "bad failed"]

    dropped = drop(box, alert, red[0])
    box.run("pdx", "task", "edit", vague[0], "--title", "clear", "--priority", "2")
    box.run("pdx", "tell", vague[0], "Like this.")
    box.run("pdx", "task", "replay", vague[0])

    assert [each["cancelled_task_ids"] for each in dropped] == [list(failed), [red[1]]]
    assert [len(each["settled_alert_ids"]) for each in dropped] == [1, 1]
    assert all(Path(each["kept"][0]["path"]).is_dir() for each in dropped)
    box.wait_for_task(vague[1], "done")
    [told] = box.sql("SELECT * FROM messages WHERE text = 'Like this.'")
    assert told["read_by_run_id"] == agents.log("claim", task_id=vague[0])[-1]["run_id"]
    assert (repo / "clear.txt").exists()
    trunk = box.git(repo, "rev-parse", "HEAD")
    for verb in (
        ["task", "drop", vague[0]],
        ["task", "edit", vague[1], "--priority", "1"],
        ["task", "edit", vague[0], "--body", "Other"],
        ["tell", vague[0], "One more thing"],
    ):
        assert f"as {trunk[:12]}. To revert it, run: pdx undo" in box.error("pdx", *verb)["message"]
    assert_nothing_is_left(box)


def test_several_runs_are_killed_at_once_with_no_reason(box, repo):
    agents = fagent.install(box, on("execute", do("hang")))
    box.open()
    tasks = [add(box, repo, title)[0] for title in ("one", "two", "three")]
    runs = [agents.wait_for("claim", task_id=task)["run_id"] for task in tasks]

    killed = box.json("pdx", "task", "kill", *tasks[:2], "--json")["killed"]
    single = box.json("pdx", "run", "kill", runs[2], "--json")

    assert killed == [{"run_id": runs[n], "task_id": tasks[n]} for n in (0, 1)]
    assert single == {"ok": True, "run_id": runs[2], "task_id": tasks[2]}
    drop(box, *tasks)
    assert_nothing_is_left(box)


def test_a_slot_goes_to_the_most_urgent_task_of_any_role_or_queue(box, repo):
    box.write_config("agents.toml", {"agents": {"toil": {"max_per_scope": 3}}})
    agents = fagent.install(box, on("triage|execute", do("hang")))
    box.add("usual")
    urgent = [box.add("urgent", "--priority", "9"), add(box, repo, "soon", "--priority", "1")[0]]

    box.open("--max-afk", "2")

    agents.wait_for("claim", 2)
    assert {entry["task_id"] for entry in agents.log("claim")} == set(urgent)


def test_pandora_steers_when_asked_and_her_own_session_lives_on(box, repo):
    agents = fagent.install(
        box,
        on("execute", do("fail"), title="bad"),
        on("execute", do("hang")),
        on("escalate", do("hold")),
        on_message("please (?P<line>.*)", do("run", argv=["sh", "-c", "{line}"]), role="pandora"),
    )
    box.open()
    running, _ = add(box, repo, "running")
    broken, _ = add(box, repo, "bad")
    queued, _ = add(box, repo, "queued", "--after", running)
    agents.wait_for("claim", task_id=running)
    pandora = agents.wait_for("hold", role="pandora")["run_id"]
    lines = [
        f"pdx task edit {queued} --title renamed --priority 4",
        f"pdx tell {queued} Hello",
        f"pdx show {queued}",
        f"pdx task drop {running} {broken} {queued} --reason Asked",
    ]

    box.run("pdx", "tell", "pandora", "please " + " && ".join(lines))

    agents.wait_for("run", role="pandora")
    assert (box.task(queued)["title"], box.task(queued)["own_priority"]) == ("renamed", 4)
    assert [run["id"] for run in box.json("pdx", "run", "list", "--json")["runs"]] == [pandora]
    assert_nothing_is_left(box)
