"""Real Chromium behind the relay and the real gate, in a network that leads nowhere."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from urllib.parse import urlencode

import pytest

from pdx.config.load import load
from pdx.gate.browsing.addresses import SERVER
from pdx.gate.browsing.calls import NAVIGATING
from pdx.harness.browser import launch, tools
from pdx.harness.protocol import Assignment
from pdx.store.records import scopes
from pdx.store.supervision import approvals, endings
from tests.gate.test_admission import AdmissionDriver
from tests.support import browsing
from tests.support.box import BIN
from tests.support.browsing import island
from tests.support.browsing.island import OTHER, OUTSIDE
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.browser, pytest.mark.sandbox]

TRY_EVERY_WAY = """async () => {
  const far = "http://HOST/", ended = (it) => new Promise((end) => it.onload = it.onerror = end);
  const add = (tag, more) => document.body.appendChild(
    Object.assign(document.createElement(tag), more));
  const worker = new Worker(URL.createObjectURL(new Blob(
    [`fetch("${far}worker").catch(() => 0).then(() => postMessage(0))`])));
  const peer = new RTCPeerConnection({iceServers: [{urls: "stun:HOST:3478"}]});
  peer.createDataChannel("data");
  add("link", {rel: "preconnect", href: far});
  navigator.sendBeacon(far + "beacon");
  await Promise.allSettled([
    fetch(far + "fetch"), fetch("/?to=" + far + "redirected"), fetch("http://NUMBER/number"),
    ended(add("img", {src: far + "image"})), ended(add("iframe", {src: far + "frame"})),
    new Promise((end) => new WebSocket("ws://HOST/socket").onclose = end),
    new Promise((end) => worker.onmessage = end),
    new Promise((end) => {
      peer.onicegatheringstatechange = () => peer.iceGatheringState == "complete" && end();
      peer.setLocalDescription();
    }),
  ]);
}""".replace("HOST", OUTSIDE).replace("NUMBER", "0xc0000207")


class Browser:
    """The harness's end of the relay."""

    def __init__(self, gate, process, log):
        self.gate, self._process, self._log, self._ids = gate, process, log, count()
        client = {"name": "test", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)

    def ask(self, method, **params):
        sent = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        print(json.dumps(sent), file=self._process.stdin, flush=True)
        answers = map(json.loads, self._process.stdout)
        return next(each for each in answers if each.get("id") == sent["id"])["result"]

    def __call__(self, tool, **arguments):
        result = self.ask("tools/call", name=f"browser_{tool}", arguments=arguments)
        return "\n".join(each.get("text", "") for each in result["content"])

    def go(self, url):
        return self("navigate", url=url)

    def fail(self, tool, **arguments):
        """An error page comes a moment after its error, and would cut off the next navigation."""
        self("evaluate", function="() => window.old = true")
        said = [self(tool, **arguments)]

        def has_come():
            said.append(self("evaluate", function="() => window.old ?? location.protocol"))
            return '"chrome-error:"' in said[-1]

        wait_until(has_come)
        return "\n".join(said)

    def show(self, html):
        return self.go(f"localhost/?{urlencode({'html': html})}")

    def seen_by(self, address):
        lines = map(str.split, self._log.read_text().splitlines())
        return {what for at, what in lines if at == address}

    def decide(self, url, **answer):
        call, request = self.gate.ask(tool=NAVIGATING, url=url)
        self.gate.do(approvals.decide, request.id, **answer)
        call.result()


@pytest.fixture
def browser(box):
    browsing.install(box)
    box.write_config("supervisor.toml", {"limits": {"call_bytes": 1 << 20}})
    # A person's own settings for the server do not reach this one.
    box.env["PLAYWRIGHT_MCP_PROXY_BYPASS"] = "*"
    with ThreadPoolExecutor() as pool:
        gate, config = AdmissionDriver(box, pool), load(box.paths)
        scope = gate.do(scopes.get, gate.scope)
        agent = config.agent("war", scope, gate.repo)
        assignment = Assignment(box.paths, agent, "afk", scope, gate.repo, "", gate.run_id, "")
        equipped = launch.equip(assignment, box.env, must_exist=True)
        assignment.files.dir.mkdir(parents=True)
        for path, text in equipped.files.items():
            path.write_text(text)
        box.paths.bin.symlink_to(BIN)
        relay, log = equipped.assignment.agent.mcp_servers[SERVER], box.root / "requests"
        argv = [*island.UNSHARE, sys.executable, island.__file__, log, relay.command, *relay.args]
        env = box.env | {"PATH": f"{box.env['PATH']}:/usr/sbin:/sbin"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(argv, env=env, cwd=gate.repo, **pipes) as process:
            yield Browser(gate, process, log)
            process.communicate()
        gate.do(endings.cleanup, gate.run_id, "The test is over.")
    launch.clear(assignment.files)
    assert process.returncode == 0


def test_the_browser_reaches_loopback_and_only_the_hosts_that_the_gate_allows(browser, box):
    form = "<input id=words><button onclick='document.title = `Sent ${words.value}`'>Go</button>"
    said = browser.show(f"<form action=javascript:>{form}<input type=password value=x></form>")
    said += browser("type", target="#words", text="Typed") + browser("click", target="button")
    assert "Sent Typed" in browser("snapshot")
    for url in ("http://127.0.0.2", "shop.localhost", "0.0.0.0:80"):
        assert "At 127.0.0." in browser.go(url), url
    # The browser's own traffic is neither asked about nor reported.
    assert "Not reached" not in said

    refused = f"- {OUTSIDE}: Not approved."
    assert refused in browser("evaluate", function=TRY_EVERY_WAY)
    assert refused in browser.fail("navigate", url=f"http://localhost/?to=http://{OUTSIDE}/")
    # As if the harness had skipped the gate.
    assert refused in browser.fail("navigate", url=f"http://{OUTSIDE}/")
    browser.show(f"<a href='http://{OUTSIDE}/link'>Away</a>")
    assert refused in browser.fail("click", target="a")
    browser.show(f"<a target=_blank href='http://{OUTSIDE}/tab'>Away</a>")
    said = browser("click", target="a")
    wait_until(lambda: refused in said + browser("snapshot"))
    assert browser.gate.do(approvals.recent, 9) == []

    browser.decide(f"http://{OUTSIDE}/", approve=False, reason="Use the fixture.")
    assert "Use the fixture." in browser.fail("navigate", url=f"http://{OUTSIDE}/")
    browser.decide(f"http://{OTHER}/", approve=True)
    assert f"At {OTHER}" in browser.go(f"http://localhost/?to=http://{OTHER}/next")
    assert "Use the fixture." in browser.fail(
        "navigate", url=f"http://{OTHER}/?to=http://{OUTSIDE}/"
    )
    assert f"{OTHER}:81: Not approved." in browser.fail("navigate", url=f"http://{OTHER}:81/")
    assert browser.seen_by(OUTSIDE) == set()

    # With a rule the same tries arrive, so it was the gate that stopped them.
    box.write_config("supervisor.toml", {"gate": {"rules": [{"decision": "allow", "host": "*.7"}]}})
    browser.show("<p>Again")
    assert "Not reached" not in browser("evaluate", function=TRY_EVERY_WAY)
    ways = {"/fetch", "/redirected", "/number", "/image", "/frame", "/socket", "/worker"}
    assert ways <= browser.seen_by(OUTSIDE)
    assert "datagram" not in browser.seen_by(OUTSIDE)


def test_an_agent_gets_few_tools_and_none_reaches_a_file_outside_the_browsers_folder(browser, box):
    listed = browser.ask("tools/list")["tools"]
    offered = {each["name"]: set(each["inputSchema"]["properties"]) for each in listed}
    assert offered == {name: set(arguments) for name, arguments in tools.OFFERED.items()}
    assert len(json.dumps(listed)) < 5500

    (secret := box.root / "secret.txt").write_text("The wombat's name")
    assert "has no tool" in browser("run_code_unsafe", code="async () => 1")
    assert "has no argument 'filename'" in browser("take_screenshot", filename="../shot.png")
    assert "has no argument 'url'" in browser("tabs", action="new", url=secret.as_uri())
    for url in (secret.as_uri(), f"view-source:{secret.as_uri()}", "chrome://version"):
        assert "only http and https" in browser.go(url)
    browser.show(f"<a href='{secret.as_uri()}'>Read</a><input type=file>")
    browser("click", target="a")
    assert "wombat" not in browser("snapshot")

    shot = Path(re.search(r"/tmp/\S+\.png", browser("take_screenshot"))[0])
    assert shot.read_bytes().startswith(b"\x89PNG")
    (link := shot.with_name("link.txt")).symlink_to(secret)
    said = browser("click", target="input")
    box.wait(lambda: "File chooser" in said + browser("snapshot"), "the file chooser")
    for path in (secret, link, browser.gate.repo / "README.md"):
        assert "outside allowed roots" in browser("file_upload", paths=[str(path)])
    browser("file_upload", paths=[str(shot)])
    chosen = "() => document.querySelector('input').files[0].name"
    assert shot.name in browser("evaluate", function=chosen)

    assert "`call_bytes`" in browser("evaluate", function="() => 'x'.repeat(2 << 20)")
    said = browser.go("localhost:8099")
    assert "localhost:8099: Cannot connect" in said
    assert box.git(browser.gate.repo, "status", "--porcelain", "--ignored") == ""
    assert not {".config", ".cache", ".pki"} & {each.name for each in box.home.iterdir()}
