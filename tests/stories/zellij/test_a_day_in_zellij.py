"""A person with Zellij and no tmux, and a real Claude Code."""

import pytest

from pdx.harness.hooks.catching_up import GREETING
from tests.support import zellij
from tests.support.harness import pinned
from tests.support.harness.model import Model, say
from tests.support.harness.scripted_box import ScriptedBox

pytestmark = [pytest.mark.zellij, pytest.mark.harness]


@pytest.fixture
def scripted(box):
    pinned.require("claude")
    model = Model()
    zellij.install(box, 'keybinds { normal { bind "F2" { Detach; }; }; }\n')
    zellij.uninstall_tmux(box)
    yield ScriptedBox(box, model, "claude")
    box.destroy()
    model.close()
    assert not model.faults, model.faults[0]


def test_open_talk_leave_wake_promote_and_close(scripted, box):
    @scripted.part
    def pandora(me):
        yield say("Good morning to you.")

    @scripted.part
    def greed(me):
        yield from me.claim()
        yield say("Which colour?")

    assert 'terminal = "zellij"' in box.error("pdx", "open", "--json")["message"]
    box.write_config("supervisor.toml", zellij.SETTING)
    checks = {c["name"]: c for c in box.json("pdx", "doctor", "--json", check=False)["checks"]}
    assert checks["zellij"]["status"] == "ok"
    assert not {"tmux", "wakes"} & set(checks)

    window = zellij.Window(box)
    window.enter("pdx open")
    window.wait_for(GREETING[:16])
    window.wait_for("Zellij (pdx--pandora)")
    window.keys("-l", "Hello there")
    window.wait_for("Hello there")
    window.keys("Enter")
    window.wait_for("Good morning to you.")
    [her] = scripted.cast("pandora")
    # Their own key, from their own config.
    window.keys("F2")
    window.wait_for("ready>")

    # With nobody attached, and under a daemon that did not launch her.
    scripted.kill_daemon()
    box.open()
    box.run("pdx", "tell", "pandora", "Lunch is at one.")
    scripted.wait(lambda: her.heard == ["Lunch is at one."], "her to be woken")

    task = box.add("Pick a colour", "--to", "design", "--in", scripted.repo)
    [him] = scripted.wait(lambda: scripted.cast("greed"), "Greed")
    scripted.wait(lambda: him.task, "his claim")
    scripted.wait_for_activity(him, "idle")
    his = box.json("pdx", "attach", "greed", "--json")["tmux_session"]
    assert zellij.sessions(box) == [his, "pdx--pandora"]
    refusal = box.error("pdx", "task", "show", task, env={"ZELLIJ": "0"})["message"]
    assert f"Zellij cannot switch sessions by command. Press Ctrl-o w and choose {his}" in refusal
    window.enter(f"pdx task show {task}")
    window.wait_for("Which colour?")
    window.close()
    box.run("pdx", "tell", "greed", "Blue.")
    scripted.wait(lambda: him.heard == ["Blue."], "him to be woken")

    @scripted.part
    def greed(me):  # noqa: F811
        yield from me.sh("sleep 600" if len(scripted.cast("greed")) == 2 else "true")
        yield say("Back with you.")

    headless = box.json("pdx", "demote", him.run, "--json")["run"]["id"]
    scripted.wait(lambda: len(scripted.cast("greed")) == 2, "him to carry on headless")
    assert zellij.sessions(box) == ["pdx--pandora"]
    promoted = box.json("pdx", "promote", headless, "--json")["run"]
    window = zellij.Window(box, "another")
    window.enter("pdx attach --pick")
    window.wait_for(promoted["id"])
    window.keys("-l", "greed")
    window.keys("Enter")
    window.wait_for(f"Zellij ({promoted['tmux_session']})")
    window.wait_for("Which colour?")
    box.run("pdx", "run", "kill", promoted["id"])
    window.wait_for("Bye from Zellij!")
    window.close()

    assert scripted.cast("pandora") == [her]
    box.close()
    assert zellij.sockets(box) == zellij.sessions(box) == []
    box.wait(lambda: not box.processes(), "nothing to be left")
