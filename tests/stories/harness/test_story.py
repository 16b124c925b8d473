"""The product's main job, on the real harnesses and with no config."""

from pathlib import Path

import pytest

from tests.support.harness import pinned
from tests.support.harness.model import say

pytestmark = pytest.mark.harness


@pinned.ALSO_ON_THE_OLDEST
def test_an_event_becomes_a_commit_after_one_failure_and_a_replay(scripted, box):
    repo = scripted.repo

    @scripted.part
    def envy(me):
        yield from me.claim()
        yield from me.enqueue("triage", "Size the greeting")
        yield from me.finish()

    @scripted.part
    def toil(me):
        yield from me.claim()
        scope = yield from me.pithos("scope", "upsert", "--kind", "repo", "--path", repo)
        yield from me.enqueue("execute", "Add the greeting", scope["scope"]["id"])
        yield from me.finish()

    @scripted.part
    def war(me):
        yield from me.claim()
        if len(scripted.cast("war")) == 1:
            yield from me.finish("fail", "--reason", "Which language?")
            return
        yield from me.write(repo / "greeting.txt", "draft\n")
        yield from me.write(repo / "greeting.txt", "hello\n")
        yield from me.sh("git add greeting.txt && git commit -qm 'Add a greeting'")
        yield from me.finish()
        yield say("The greeting is committed.")

    @scripted.part
    def pandora(me):
        yield from me.until_told()
        yield from me.inbox()
        alert = yield from me.claim()
        shown = yield from me.pithos("task", "inspect", alert["id"], "--json")
        assert "Which language?" in shown["task"]["body"]
        replay = [shown["source"]["id"], "--token", alert["token"], "--reason", "English"]
        yield from me.pithos("task", "replay", *replay)
        yield say("I replayed it.")

    scripted.open()
    pane = box.tmux("list-panes", "-t", "=pdx--pandora:", "-F", "#{pane_id} #{pane_pid}")
    assert box.intake("Greet people")["ok"]

    def settled():
        tasks = box.sql("SELECT capability, status FROM tasks ORDER BY seq")
        return len(tasks) == 4 and all(task["status"] == "done" for task in tasks) and tasks

    tasks = scripted.wait(settled, "all four tasks to be done")
    assert [task["capability"] for task in tasks] == ["intake", "triage", "execute", "escalate"]
    assert [alert["kind"] for alert in box.alerts()] == ["task_failed"]
    assert box.git(repo, "log", "-1", "--format=%s") == "Add a greeting"
    assert box.git(repo, "show", "HEAD:greeting.txt") == "hello"
    assert box.git(repo, "status", "--porcelain") == ""

    assert len(scripted.cast("pandora")) == 1
    assert pane == box.tmux("list-panes", "-t", "=pdx--pandora:", "-F", "#{pane_id} #{pane_pid}")
    scripted.wait(lambda: "I replayed it." in box.screen(), "Pandora's answer on her screen")
    assert {actor.role for actor in scripted.actors.values()} == {"pandora", "envy", "toil", "war"}
    for actor in scripted.actors.values():
        first = actor.requests[0]
        assert f"You are {actor.role.title()}" in first.system
        assert box.paths.run_files(actor.run).prompt.read_text().strip() in first.system
        assert actor.role == "pandora" or actor.task["id"] in first.news

    builder = scripted.cast("war")[-1]
    scripted.wait_for_exit(builder)
    assert scripted.events("run.wrote") == [{"run_id": builder.run, "path": f"{repo}/greeting.txt"}]
    lines = box.run("pdx", "run", "transcript", builder.run, "--lens", "verbose").stdout
    assert "    +hello\n" in lines
    assert "] ASSISTANT: The greeting is committed.\n" in lines
    kinds = box.sql("SELECT DISTINCT harness_kind FROM runs WHERE agent_kind IN ('envy', 'war')")
    assert kinds == [{"harness_kind": scripted.kind}]

    box.close()
    assert box.sessions() == []
    assert not list(box.paths.data.glob("*.sock"))
    scripted.wait(lambda: not box.processes(), "every process to end")


def test_greed_takes_a_design_task_in_a_session_of_her_own(scripted, box):
    @scripted.part
    def greed(me):
        yield from me.claim()
        answer = yield say("Tabs or spaces?")
        assert "spaces, please" in answer.news
        yield from me.finish()

    scripted.open()
    task = box.add("Choose a style", "--to", "design", "--in", scripted.repo)
    (designer,) = scripted.wait(lambda: scripted.cast("greed"), "Greed")
    session = scripted.launch(designer)["name"]
    scripted.wait(lambda: "Tabs or spaces?" in box.screen(session), "her question")
    scripted.wait_for_activity(designer, "idle")
    scripted.type("spaces, please", session=session)
    scripted.wait(lambda: "spaces, please" in box.screen(session), "the typed answer")
    scripted.type("Enter", session=session)

    scripted.wait_for_task(task)
    scripted.wait(lambda: session not in box.sessions(), "her session to end")


def test_a_run_is_promoted_and_demoted_in_the_middle_of_its_task(scripted, box):
    hold = scripted.repo / "hold"
    hold.touch()
    scripted.configure()

    @scripted.part
    def war(me):
        earlier = scripted.cast("war")[:-1]
        if not earlier:
            yield from me.claim()
        else:
            assert f"pithos task inspect {task}" in me.request.news
            for actor in earlier:
                assert f"a word from {actor.run}" in me.request.conversation
        yield from me.sh(f"echo a word from {me.run}")
        if len(earlier) == 0:
            yield from me.sh("while test -e hold; do sleep 0.1; done")
        elif len(earlier) == 1:
            yield say("What now?")
        else:
            shown = yield from me.pithos("task", "inspect", task, "--json")
            me.task = {"id": task, "token": shown["task"]["fencing_token"]}
            yield from me.finish()

    scripted.open()
    task = scripted.execute()
    scripted.wait(
        lambda: scripted.cast("war") and len(scripted.cast("war")[0].requests) == 3, "work"
    )
    first = scripted.cast("war")[0]
    log = box.sql("SELECT session_log_path AS path FROM runs WHERE id = ?", first.run)[0]["path"]
    scripted.wait(lambda: "test -e hold" in Path(log).read_text(), "the call to be logged")

    second = box.json("pdx", "promote", first.run, "--json")["run"]
    assert (second["mode"], second["task_id"]) == ("hitl", task)
    scripted.wait(lambda: "What now?" in box.screen(second["tmux_session"]), "the resumed session")
    scripted.wait_for_activity(scripted.actors[second["id"]], "idle")
    third = box.json("pdx", "demote", second["id"], "--json")["run"]

    assert scripted.wait_for_task(task)["attempts"] == 1
    assert third["mode"] == "afk"
    assert not any("trust_level" in each.read_text() for each in box.home.glob(".codex/*.toml"))
    scripted.wait_for_exit(scripted.actors[third["id"]])
    for actor in scripted.cast("war"):
        spent = scripted.usage(actor)
        assert spent.responses == len(actor.requests)
        # Interactive Claude may also pay for naming the conversation.
        extra = round(spent.cost_usd / scripted.price - spent.responses, 3)
        assert extra in ((0, 1) if (scripted.kind, actor.run) == ("claude", second["id"]) else (0,))
