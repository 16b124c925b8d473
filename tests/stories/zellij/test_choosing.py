"""Choosing Zellij, and going back, in a box whose harness has no hooks."""

import os
import sys
from pathlib import Path

import pytest

from pdx.supervisor import presence
from tests.support import fagent, sandboxes, zellij
from tests.support.cli import InProcess
from tests.support.fagent import do, on
from tests.support.hosts import written
from tests.support.services import service_manager

pytestmark = pytest.mark.zellij


def test_live_runs_stay_where_they_are_when_the_setting_changes(box):
    zellij.install(box)
    go, pdx = box.root / "go", InProcess(box)
    agents = fagent.install(
        box, on("design", do("say", text="Thinking."), do("wait", path=go), do("complete"))
    )
    box.open()
    first = box.add("First", "--to", "design", "--in", box.repo("one"))
    agents.wait_for("say", role="greed")

    box.write_config("supervisor.toml", zellij.SETTING)
    second = box.add("Second", "--to", "design", "--in", box.repo("two"))
    agents.wait_for("say", 2, role="greed")
    box.run("pdx", "daemon", "restart")
    [session] = zellij.sessions(box)
    # Pandora and the first Greed, and no longer the daemon.
    assert [name[:10] for name in box.sessions()] == ["pdx--greed", "pdx--pando"]
    his = pdx.json("pdx", "attach", second, "--json")
    assert his["tmux_session"] == session
    assert "Thinking." in box.run("pdx", "run", "transcript", his["run_id"]).stdout
    assert "needs a terminal" in box.run("pdx", "attach", second, check=False).stderr

    told = box.run("pdx", "tell", second, "Hurry.").stdout
    [alert] = box.wait(lambda: box.alerts("run_stalled"))
    checks = {c["name"]: c for c in box.json("pdx", "doctor", "--json", check=False)["checks"]}
    for said in (told, alert["body"], checks["wakes"]["fix"]):
        assert "Zellij cannot type into a session" in said

    box.write_config("supervisor.toml", "")
    box.run("pdx", "daemon", "restart")
    assert "pdx--daemon" in box.sessions()
    go.touch()
    assert [box.wait_for_task(task, "done")["attempts"] for task in (first, second)] == [1, 1]
    box.wait(lambda: not zellij.servers(box), "his session to end")
    assert len(box.alerts("run_stalled")) == 1

    # They settle on Zellij, and remove tmux.
    box.close()
    zellij.uninstall_tmux(box)
    box.write_config("supervisor.toml", zellij.SETTING)
    box.open()
    [first_server] = zellij.servers(box)
    if sys.platform == "linux":
        service_manager.install(box, "systemctl")
        box.run("pdx", "service", "install")
    window = zellij.Window(box)
    window.enter("pdx attach")
    window.wait_for("┌ pandora")
    window.keys("C-q")
    box.wait(lambda: set(zellij.servers(box)) - {first_server}, "Pandora to start again")
    box.wait(lambda: zellij.sessions(box) == ["pdx--pandora"], "her session")
    box.close()
    assert zellij.sockets(box) == []


@pytest.mark.sandbox
def test_a_confined_run_has_a_session_and_cannot_see_zellijs_sockets(box):
    zellij.install(box)
    box.write_config("supervisor.toml", zellij.SETTING)
    seen = box.root / "seen"
    seen.touch()
    look = f"echo [$ZELLIJ_SESSION_NAME] $(ls {box.tmux_dir}) $(ls {box.tmux_dir}/z) >{seen}"
    agents = fagent.install(box, on("design", do("run", argv=["sh", "-c", look]), do("hold")))
    Path(box.tmux_dir, "shown").touch()
    sandboxes.for_fagent(box, agents, roles=["greed"], read=[box.tmux_dir], write=[seen])
    box.open()
    box.add("Look", "--to", "design", "--in", box.repo())
    assert written(seen) == f"[] shown tmux-{os.getuid()} z"
    assert len(zellij.sessions(box)) == 2
    assert box.sql("SELECT host FROM launches ORDER BY host")[-1] == {"host": "zellij+sandbox"}
    box.close()
    assert zellij.sockets(box) == []


def test_a_hook_for_tmux_and_a_misspelt_terminal_are_refused_by_name(box):
    # A box that only speaks of Zellij is not asked for it.
    box.write_config("supervisor.toml", '[supervisor]\n# terminal = "zellij"\nmax_afk = 0\n')
    assert "supervisor.max_afk" in box.error("pdx", "open", "--json")["message"]
    zellij.install(box)
    zellij.uninstall_tmux(box)
    box.write_config("supervisor.toml", {"supervisor": {"terminal": "Zellij"}})
    assert "supervisor.terminal" in box.error("pdx", "open", "--json")["message"]
    box.write_config("supervisor.toml", zellij.SETTING)
    box.write_config("agents.toml", {"agents": {"pandora": {"tmux_post_create_hook": "true"}}})
    said = box.error("pdx", "open", "--json")["message"]
    assert "tmux_post_create_hook needs a tmux session" in said
    assert not presence.find(box.paths)
    assert box.processes() == []
