"""The product's main job, with scripted agents on real tmux."""

import pytest

from tests.support import fagent
from tests.support.box import Box
from tests.support.fagent import do, on, on_message, on_start


@pytest.fixture
def box(tmp_path):
    """With no head start: each open and close is a new process, and the first makes the store."""
    scratch = Box(tmp_path)
    yield scratch
    scratch.destroy()


def assert_nothing_is_left(box):
    box.wait(lambda: not box.processes(), "every process to end")
    assert box.sessions() == []
    assert list(box.paths.data.glob("*.sock")) == []
    assert list(box.paths.runs.glob("*.pid")) == []


def test_intake_to_commit_through_a_failure_and_a_replay(box):
    repo = box.repo()
    agents = fagent.install(
        box,
        on("intake", do("enqueue", capability="triage", title="Plan: {title}")),
        on("triage", do("enqueue", capability="execute", repo=repo, title="Add the file")),
        on(
            "execute",
            do("fail", first=1, reason="The first try goes wrong."),
            do("write", path="hello.txt", text="Hello\n"),
            do("commit", message="Say hello"),
        ),
        on("escalate", do("replay")),
    )
    box.open()
    assert sorted(box.sessions()) == ["pdx--daemon", "pdx--pandora"]
    first_pane = agents.wait_for("start", role="pandora")["pane"]

    reply = box.intake("Greet the world")

    assert reply["ok"]
    assert reply["data"]["enqueued"] == 1
    agents.wait_for("complete", role="war")
    tasks = box.json("pdx", "task", "list", "--json")["tasks"][::-1]
    assert [(task["capability"], task["status"], task["alert_kind"]) for task in tasks] == [
        ("intake", "done", None),
        ("triage", "done", None),
        ("execute", "done", None),
        ("escalate", "done", "task_failed"),
    ]
    assert tasks[0]["id"] == reply["data"]["task_id"]
    assert [entry["pane"] for entry in agents.log("replay")] == [first_pane]
    assert box.git(repo, "log", "-1", "--format=%s") == "Say hello"
    assert box.git(repo, "show", "HEAD:hello.txt") == "Hello"

    closed = box.run("pdx", "close")

    assert closed.stdout == closed.stderr == ""
    assert_nothing_is_left(box)
    assert box.sql("SELECT id FROM runs WHERE status = 'live'") == [{"id": "run_pdx_system"}]


def test_greed_gets_a_session_for_each_design_task(box):
    repo = box.repo("shop")
    agents = fagent.install(
        box,
        on("design", do("artifact", kind="design", title="The plan", body="Do it."), do("hold")),
        on_message("approved", do("complete"), role="greed"),
    )
    box.open()
    first, second = (box.add(name, "--to", "design", "--in", repo) for name in ("One", "Two"))
    sessions = []
    for count, task in enumerate((first, second), 1):
        agents.wait_for("hold", role="greed", count=count)
        live = box.json("pdx", "run", "list", "--json")["runs"]
        (greed,) = [run for run in live if run["agent"] == "greed"]
        assert (greed["task_id"], greed["mode"]) == (task, "hitl")
        assert greed["tmux_session"].startswith("pdx--greed__repo-")
        assert greed["tmux_session"].endswith(f"shop--{greed['session_id'][:8]}")
        assert greed["tmux_session"] in box.sessions()
        sessions.append(greed["tmux_session"])
        box.run("pdx", "tell", "greed", "approved")
        box.wait_for_task(task, "done")

    box.wait(lambda: sorted(box.sessions()) == ["pdx--daemon", "pdx--pandora"], "Greed to leave")
    assert len(set(sessions)) == 2
    assert {row["task_id"] for row in box.sql("SELECT task_id FROM artifacts")} == {first, second}
    assert box.alerts() == []


def test_open_lands_a_person_in_pandoras_session(box):
    fagent.install(box)
    box.tmux("new-session", "-d", "-s", "terminal", "env -u TMUX pdx open")

    def attached():
        return box.tmux("list-clients", "-F", "#{client_session}").split() == ["pdx--pandora"]

    box.wait(attached, "a client on Pandora's session")
    # Where tmux puts them if she exits.
    assert "`pdx open` brings you back" in box.screen("pdx--daemon")


def test_close_requeues_held_work_at_no_cost_and_open_carries_on(box):
    agents = fagent.install(box, on("triage", do("hang", first=1)))
    box.open()
    task = box.add("Long job")
    agents.wait_for("claim", role="toil")

    box.close()

    assert_nothing_is_left(box)
    assert (box.task(task)["status"], box.task(task)["attempts"]) == ("queued", 0)
    box.close()
    box.open()
    assert box.wait_for_task(task, "done")["attempts"] == 1
    welcome = agents.wait_for("message", role="pandora")
    assert "pithos briefing" in welcome["text"]


def test_pandora_can_close_the_box_herself(box):
    fagent.install(box, on_message("close", do("run", argv=["pdx", "close"]), role="pandora"))
    box.open()
    box.run("pdx", "tell", "pandora", "close")
    assert_nothing_is_left(box)


def test_ten_opens_at_once_make_one_box(box):
    from concurrent.futures import ThreadPoolExecutor

    fagent.install(box)
    with ThreadPoolExecutor(10) as pool:
        opened = list(pool.map(lambda _: box.json("pdx", "open", "--json"), range(10)))

    assert len({each["daemon_pid"] for each in opened}) == 1
    assert sorted(box.sessions()) == ["pdx--daemon", "pdx--pandora"]
    assert len(box.sql("SELECT id FROM runs WHERE agent_kind = 'pandora'")) == 1
    box.close()
    assert_nothing_is_left(box)


def test_a_pandora_who_cannot_start_fails_the_open_and_leaves_nothing(box):
    box.write_config("supervisor.toml", {"supervisor": {"backoff_seconds": 0.01}})
    harness = {"kind": "command", "argv": ["sh", "-c", "echo no such model >&2; exit 3"]}
    # Holds the launch until she has died, however slow the machine is.
    hook = box.root / "hook"
    hook.write_text(
        '#!/bin/sh\nuntil [ -e "runs/$PDX_PANDORA_RUN_ID/exit" ]; do sleep 0.05; done\n'
    )
    hook.chmod(0o755)
    pandora = {"harness": harness, "tmux_post_create_hook": str(hook)}
    box.write_config("agents.toml", {"agents": {"pandora": pandora}})

    error = box.error("pdx", "open")

    assert (error["code"], error["exit"]) == ("PANDORA_STARTUP_FAILED", 2)
    assert "no such model" in error["message"]
    assert_nothing_is_left(box)
    box.paths.user.joinpath("agents.toml").unlink()
    fagent.install(box)
    box.open()
    assert "pdx--pandora" in box.sessions()


@pytest.mark.parametrize("status", [0, 1])
def test_the_post_create_hook_runs_and_its_failure_aborts_the_launch(box, status):
    hook = box.root / "hook"
    hook.write_text(f'#!/bin/sh\necho "$PDX_PANDORA_TMUX_TARGET" > "$HOME/target"\nexit {status}\n')
    hook.chmod(0o755)
    box.write_config("supervisor.toml", {"supervisor": {"backoff_seconds": 0.01}})
    box.write_config("agents.toml", {"agents": {"pandora": {"tmux_post_create_hook": str(hook)}}})
    fagent.install(box, on_start(role="pandora"))

    opened = box.run("pdx", "open", check=False)

    assert (box.home / "target").read_text() == "pdx--pandora\n"
    assert ("tmux_post_create_hook" in opened.stderr) == bool(status)
    assert ("pdx--pandora" in box.sessions()) != bool(status)


class TestBadSetUp:
    def refusal(self, box, **options):
        error = box.error("pdx", "open", **options)
        assert not box.paths.database.exists()
        assert box.sessions() == []
        return error["message"]

    def test_no_tmux(self, box):
        from tests.support.box import BIN

        assert "install" in self.refusal(box, env={"PATH": BIN}).lower()

    def test_no_harness(self, box):
        tools = box.root / "tools"
        tools.mkdir()
        (tools / "tmux").symlink_to(box.run("sh", "-c", "command -v tmux").stdout.strip())
        message = self.refusal(box, env={"PATH": f"{box.env['PATH'].split(':')[0]}:{tools}"})
        assert "claude" in message
        assert "pi" in message

    def test_broken_toml(self, box):
        box.write_config("agents.toml", "[agents.war\n")
        assert "agents.toml" in self.refusal(box)

    def test_a_missing_directory_queues_nothing(self, box):
        error = box.error("pdx", "add", "Work", "--in", box.root / "nowhere")
        assert "nowhere" in error["message"]
        assert box.json("pdx", "task", "list", "--json")["tasks"] == []
