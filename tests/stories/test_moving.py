"""Promote and demote."""

from tests.support import fagent
from tests.support.fagent import do, on, on_start


def test_a_run_moves_into_tmux_and_back_with_its_task(box):
    agents = fagent.install(box, on("triage", do("wait", path=box.root / "go")))
    box.open()
    task = box.add("Needs a look")
    first = agents.wait_for("claim")["run_id"]
    assert "already headless" in box.error("pdx", "demote", first)["message"]

    promoted = box.json("pdx", "promote", first, "--json")["run"]
    assert (promoted["mode"], promoted["task_id"]) == ("hitl", task)
    assert promoted["tmux_session"] in box.sessions()
    demoted = box.json("pdx", "demote", promoted["id"], "--json")["run"]

    assert (demoted["mode"], demoted["task_id"]) == ("afk", task)
    assert demoted["session_id"] == promoted["session_id"]
    assert promoted["tmux_session"] not in box.sessions()
    stale = box.error("pithos", "task", "complete", task, "--token", "1", "--run", first)
    assert stale["code"] == "STALE_TOKEN"
    (box.root / "go").touch()
    assert box.wait_for_task(task, "done")["attempts"] == 1
    assert box.alerts() == []


def test_a_successor_that_cannot_start_costs_the_task_nothing(box):
    agents = fagent.install(
        box,
        on("triage", do("hang", first=1)),
        on_start(do("exit", code=1), role="toil", mode="hitl"),
    )
    box.open()
    task = box.add("Needs a look")

    box.run("pdx", "promote", agents.wait_for("claim")["run_id"], check=False)

    assert box.wait_for_task(task, "done")["attempts"] == 1


def test_hope_lands_before_more_work_starts_and_is_neither_moved_nor_told(box):
    repo = box.repo()
    check = ["sh", "-c", f"until test -e '{box.root}/go'; do sleep 0.1; done"]
    tables = {"landing": {"check": check}, "supervisor": {"max_afk": 1}}
    box.write_config("supervisor.toml", tables)
    agents = fagent.install(box, on("execute", do("write", path="{task}.txt"), do("commit")))
    for title in ("First", "Second"):
        box.add(title, "--to", "execute", "--in", repo, "--land")
    box.open()
    held = "SELECT id FROM runs WHERE agent_kind = 'hope' AND task_id IS NOT NULL"
    [hope] = box.wait(lambda: box.sql(held))

    assert len(agents.log("claim")) == 1
    assert "is a program" in box.error("pdx", "promote", hope["id"])["message"]
    assert "is a program" in box.error("pdx", "tell", "hope", "Hurry")["message"]
