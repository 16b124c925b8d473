"""War changes a page, looks at it in her browser, and attaches what she saw."""

import json
import re
import shutil
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

from tests.support.harness.model import call

GREEN, ORANGE = (0, 128, 64), (255, 120, 0)
PAGE = f"""<body style="background: rgb{GREEN}"><input id="name">
<button onclick="document.body.style.background = 'rgb{ORANGE}'">Paint</button>
<img src="http://tracker.test/pixel">
<div style="position: fixed; inset: 50% 0 0 0; background: rgb{GREEN}"></div>"""
_PYTHON = shutil.which("python3", path="/usr/bin") or sys.executable
_SERVE = (
    f"setsid {_PYTHON} -um http.server -b 127.0.0.1 0 >$TMPDIR/served 2>&1 </dev/null & "
    "until grep port $TMPDIR/served; do sleep 0.1; done"
)


class _Way(BaseHTTPRequestHandler):
    """The person's proxy. It is itself every host under .test, and passes nothing on."""

    def do_CONNECT(self):
        self.server.asked.append(self.path)
        self.close_connection = ".test:" not in self.path
        self.send_response(403 if self.close_connection else 200)
        self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<title>The manual</title>")

    def log_message(self, *_):
        pass


@contextmanager
def outside(machine):
    """Gives the list of the hosts that this machine connects to."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Way) as server:
        server.asked, url = [], f"http://127.0.0.1:{server.server_port}"
        machine.env |= {"HTTPS_PROXY": url, "https_proxy": url}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.asked
        server.shutdown()


def _use(me, tool, **arguments):
    server = "pdx_browser" if me.kind in ("pi", "codex") else "pdx-browser"
    return (yield call(f"mcp__{server}__browser_{tool}", **arguments)).news


def _until_it_has_started(me):
    """On a busy machine a harness may begin before its servers have."""
    for _ in range(100):
        if "Page URL" in (said := (yield from _use(me, "navigate", url="about:blank"))):
            return
        yield from me.sh("sleep 0.2")
    raise AssertionError(said)


def _using(scratch):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] * (str(scratch) in " ".join(process.cmdline()))
    return found


def tell(scripted, box, asked):
    """Returns her task, once she has gone."""
    box.write_config("agents.toml", {"agents": {"war": {"browser": True}}})
    seen = {}

    @scripted.part
    def war(me):
        yield from me.write("index.html", PAGE)
        port = re.search(r"port (\d+)", (yield from me.sh(_SERVE)))[1]
        yield from _until_it_has_started(me)
        seen["page"] = yield from _use(me, "navigate", url=f"http://127.0.0.1:{port}/")
        seen["page"] += yield from _use(me, "type", target="#name", text="Wombat")
        seen["page"] += yield from _use(me, "click", target="button")
        seen["page"] += yield from _use(me, "snapshot")
        while "tracker.test:" not in seen["page"]:
            seen["page"] += yield from _use(me, "snapshot")
        shot = re.search(r"/tmp/\S+\.png", (yield from _use(me, "take_screenshot")))[0]
        flags = ("--kind", "screenshot", "--title", "Painted", "--image", shot)
        yield from me.pithos("task", "artifact", "add", *flags)
        seen["asked"] = box.sql("SELECT summary FROM approvals")
        seen["manual"] = yield from _use(me, "navigate", url="http://manual.test/")
        seen["processes"] = _using(Path(shot).parents[1])
        seen["status"] = yield from me.sh("git status --porcelain --ignored")
        yield from me.sh("git add -A && git commit -qm Paint")
        yield from me.finish()

    scripted.open_without_pandora()
    task = box.add("Paint the page", "--to", "execute", "--in", scripted.repo, "--worktree")
    pending = "SELECT id, rule, summary FROM approvals WHERE status = 'pending'"
    (request,) = scripted.wait(lambda: box.sql(pending), "her request")
    assert (request["rule"], seen.get("asked")) == ("browse", []), request
    assert not [each for each in asked if ".test" in each]
    box.run("pdx", "approve", request["id"])
    scripted.wait_for_task(task)
    (actor,) = scripted.cast("war")
    scripted.wait_for_exit(actor)

    assert "# Your browser" in actor.request.system + actor.request.conversation
    assert "Wombat" in seen["page"]
    assert "tracker.test: Not approved" in seen["page"]
    assert "The manual" in seen["manual"]
    assert {each for each in asked if ".test" in each} == {"manual.test:80"}
    assert seen["status"].strip() == "?? index.html"
    assert len(box.sql("SELECT * FROM artifact_images")) == 1
    plan = json.loads(box.paths.run_files(actor.run).browser.read_text())
    assert seen["processes"]
    assert not _using(plan["scratch"])
    assert not Path(plan["scratch"]).exists()
    return task
