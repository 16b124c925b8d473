"""A confined run is adopted, killed and typed at as any other is."""

import os
import shutil
import signal
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from pdx.supervisor import presence
from tests.support import fagent, sandboxes
from tests.support.fagent import do, on
from tests.support.harness.pinned import lacking

pytestmark = pytest.mark.sandbox
FETCH = "import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1]).read().decode())"


@pytest.fixture
def provider(tmp_path):
    if not (shutil.which("tinyproxy") and shutil.which("socat")):
        lacking("tinyproxy or socat is not on PATH. On Debian: apt-get install tinyproxy-bin socat")
    (tmp_path / "served").mkdir()
    (tmp_path / "served/answer").write_text("forty-two")
    files = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.2", 0), files) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.2:{server.server_port}"
        server.shutdown()


def listed(box, run_id):
    runs = box.json("pdx", "run", "list", "--all", "--json")["runs"]
    return next(run for run in runs if run["id"] == run_id)


def of_run(box, run_id):
    mark = str(box.paths.run_files(run_id).dir)
    return [each for each in box.processes() if each.environ().get("PDX_RUN_MARK") == mark]


def test_it_keeps_its_proxy_without_the_daemon_and_is_adopted_and_killed_whole(box, provider):
    (cues := box.root / "cues").mkdir()
    fetch = do("run", argv=[sys.executable, "-c", FETCH, f"http://{provider}/answer"])
    stays = do("run", argv=["sh", "-c", "setsid sleep 600 >/dev/null 2>&1 &"])
    steps = (do("wait", path=cues / "go"), fetch, do("say", text="{output}"), stays, do("hang"))
    agents = fagent.install(box, on("triage", *steps))
    sandboxes.for_fagent(box, agents, read=[cues], network="model", hosts=[provider])
    box.open()
    task = box.add("Think")
    run_id = agents.wait_for("claim")["run_id"]
    os.kill(presence.find(box.paths).pid, signal.SIGKILL)
    box.wait(lambda: not presence.find(box.paths), "the daemon to die")

    (cues / "go").touch()
    agents.wait_for("run", 2)
    agents.script()
    box.open()

    assert "forty-two" in box.run("pdx", "run", "transcript", run_id).stdout
    assert "afk, confined" in box.run("pdx", "run", "list").stdout
    assert "toil holds it, confined" in box.run("pdx", "status").stdout
    assert "UTC, confined" in box.run("pdx", "show", task).stdout
    assert "- Confined: true" in box.run("pdx", "show", run_id).stdout
    assert {"tinyproxy", "sleep"} <= {each.name() for each in of_run(box, run_id)}
    box.run("pdx", "run", "kill", run_id, "--reason", "Enough")
    box.wait(lambda: listed(box, run_id)["phase"] == "gone", "the run to end")
    assert listed(box, run_id)["exit_status"] == -signal.SIGTERM
    assert of_run(box, run_id) == []
    assert not (box.paths.sandbox / "runs" / run_id).exists()


def test_an_interactive_role_that_opts_in_keeps_its_terminal(box):
    script = (
        "trap 'echo interrupted' INT; trap 'stty size' WINCH; echo ready >/dev/tty;"
        'while :; do read -r line && echo "heard $line as $$"; done'
    )
    pandora = {"harness": {"kind": "command", "argv": ["bash", "-c", script]}}
    box.write_config("agents.toml", {"agents": {"pandora": pandora}})
    sandboxes.enable(box, roles=["pandora"])
    box.open()
    target = ("-t", "=pdx--pandora:")

    def shows(text):
        box.wait(lambda: text in box.screen(), text)

    shows("ready")
    box.tmux("send-keys", *target, "C-c")
    shows("interrupted")
    box.tmux("resize-window", *target, "-x", "91", "-y", "33")
    box.tmux("send-keys", *target, "hello", "Enter")
    shows("33 91")
    shows("heard hello as 2")
    assert box.sql("SELECT host FROM launches") == [{"host": "tmux+sandbox"}]
    box.close()
    box.wait(lambda: not box.processes(), "all to end")
