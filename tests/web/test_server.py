"""`pdx ui` over HTTP: who may call it, and what each route answers."""

import json
import random
import signal
import socket
import time
from contextlib import closing
from http.client import HTTPConnection
from itertools import combinations

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from pdx.store.graph import artifacts
from pdx.store.records import events
from pdx.web import layout, render
from pdx.web.app import build
from tests.support.box import Box
from tests.support.cli import InProcess
from tests.support.recorded_box import RecordedBox, busy
from tests.support.web.ui import serving


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    box = Box(tmp_path_factory.mktemp("site"))
    recorded = RecordedBox(box.paths.data, box.home)
    recorded.clock.now = time.time() - 7200
    task = busy(recorded)
    try:
        with serving(box) as server:
            server.box, server.recorded, server.task = box, recorded, task
            yield server
    finally:
        box.destroy()


def test_every_route_needs_the_token_this_host_and_this_origin(site):
    for route in build(site.recorded.source, "").routes:
        path = route.path.format(id=site.task, name="app.js")
        body = {} if "POST" in (getattr(route, "methods", None) or ()) else None
        assert site.ask(path, body, token="").status == 403, path
        assert site.ask(path, body, token="wrông").status == 403, path
        assert site.ask(path, body, {"Host": "elsewhere.invalid"}).status == 403, path
        assert site.ask(path, body, {"Origin": "http://127.0.0.1:1"}).status == 403, path
    assert site.ask("/", headers={"Authorization": f"Bearer {site.token}"}, token="").status == 200
    stale = site.ask("/", headers={"Accept": "text/html"}, token="old")
    assert (stale.status, "The token is missing" in stale.text) == (403, True)
    assert site.token not in stale.text
    socket_url = site.link("/ws/graph").replace("http", "ws", 1)
    for url, origin in ((socket_url, "http://elsewhere.invalid"), (socket_url + "x", None)):
        with pytest.raises(InvalidStatus):
            connect(url, origin=origin, proxy=None, open_timeout=60)


def test_each_page_has_a_strict_policy_and_a_json_twin(site):
    pages = {"/": "/status.json", "/timeline": None, f"/chain/{site.task}": None}
    for path, twin in {**pages, f"/task/{site.task}": None}.items():
        for query in ({}, {"at": "90m"}):
            page = site.ask(path, **query)
            policy = page.getheader("Content-Security-Policy")
            assert (page.status, "Add saved carts" in page.text) == (200, True)
            assert "default-src 'none'" in policy
            assert "unsafe" not in policy
            assert "Add saved carts" in json.dumps(site.json(twin or f"{path}.json", **query))
    status = InProcess(site.box).json("pdx", "status", "--json")
    twin = site.json("/status.json")
    assert twin.keys() == status.keys()
    for section in ("waiting", "moving", "planned", "finished"):
        assert [row["id"] for row in twin[section]] == [row["id"] for row in status[section]]


def test_the_graph_takes_the_filters_of_the_originals_page(site):
    def ids(**query):
        return {node["id"] for node in site.json("/api/graph", **query)["graph"]["nodes"]}

    every = site.json("/api/graph")["graph"]["nodes"]
    repo = next(node["scope_id"] for node in every if node["scope_kind"] == "repo")
    assert ids(selector=f"task:{site.task}") == ids(task=site.task) < ids(selector="all") == ids()
    assert ids(selector="global") == ids(scope="global") != ids()
    assert ids(selector=f"scope:{repo}") == ids(scope=repo) != ids(scope="global")
    assert ids(status="failed, done") == ids(status="failed") | ids(status="done") != set()
    assert (ids(since="1d", until="3h"), ids(since="1d", until="1m")) == (set(), ids(since="1d"))
    for name in ("selector", "until"):
        refused = site.ask("/api/graph", **{name: "soon"})
        assert (refused.status, name in refused.text) == (400, True)


def test_bad_input_is_refused_with_its_cause(site):
    for query in ({"at": "soon"}, {"since": "x"}, {"limit": "0"}, {"limit": "²"}):
        assert site.ask("/", **query).status == 400
        assert "Give" in site.json("/status.json", **query)["error"]["message"]
    assert site.ask(f"/task/{site.task}", lens="x").status == 400
    for path in ("/task/nope", "/chain/nope", "/nope", "/static/base.html", "/api/task/nope"):
        assert site.ask(path).status == 404
    assert site.ask("/api/approval/x/approve").status == 405
    for path in ("/change/nope", "/whole/brief/nope", "/whole/artifact/nope", "/whole/x/y"):
        assert site.ask(path).status == 404
    assert site.ask(f"/change/{site.task}", start="-1").status == 400
    assert site.ask(f"/task/{site.task}", before="²").status == 400
    assert site.ask("/report", since="soon").status == site.ask("/report", at="1h").status == 400
    for action in ("replay", "dismiss", "land"):
        for body in ({}, {"also": "x"}, {"also": ["\udcff"]}):
            assert site.ask(f"/api/alert/{site.task}/{action}", body).status == 400
    for action in ("land", "send-back"):
        for body in ({}, {"commit": 1}):
            assert site.ask(f"/api/change/{site.task}/{action}", body).status == 400
    for body in ("[", "[]", {"text": 1}, {"text": " "}, {"text": "Not an escalation."}):
        assert site.ask(f"/api/task/{site.task}/reply", body).status == 400


def test_the_routes_of_the_original(site):
    assert site.json("/api/health")["ok"]
    assert site.json("/api/config")["db_path"] == str(site.box.paths.database)
    assert site.json("/api/daemon/status")["daemon"]["running"] is False
    assert site.json(f"/api/task/{site.task}")["task"]["title"] == "Add saved carts"
    assert len(site.json("/api/graph", task=site.task)["graph"]["nodes"]) == 4
    url = site.link("/ws/graph").replace("http", "ws", 1)
    with connect(url, proxy=None, open_timeout=60) as stream:
        assert site.task in stream.recv(60)
        added = site.recorded.add(title="New")
        assert any(added in message for message in stream)


def test_a_reply_is_stored_for_pandora_and_a_denial_for_its_run(site):
    items = {item["kind"]: item["id"] for item in site.json("/status.json")["waiting"]}
    assert site.json(f"/api/task/{items['escalation']}/reply", {"text": "Keep it."})["ok"]
    (message,) = site.box.sql("SELECT * FROM messages")
    assert (message["role"], message["sender"]) == ("pandora", "person")
    assert items["escalation"] in message["text"]
    assert message["text"].endswith("Keep it.")

    denied = site.json(f"/api/approval/{items['approval']}/deny", {"text": "Not yet."})["approval"]
    assert [denied[k] for k in ("status", "answer", "decided_by")] == ["denied", "Not yet.", "web"]
    assert site.ask(f"/api/approval/{items['approval']}/approve", {}).status == 400


def test_a_changed_line_cannot_pass_for_a_header_or_for_context():
    diff = "diff --git a/q b/q\n--- a/q\n+++ b/q\n@@ -1 +1,2 @@\n--- note\n+++ i\n+a\f b\n"
    kinds = [kind for kind, _ in render.diff_lines(diff * 2)]
    assert kinds == ["file", "meta", "meta", "hunk", "removed", "added", "added"] * 2


def test_lines_of_a_body_stay_apart():
    assert render.markdown("Run: one\nRun: two") == "<p>Run: one<br>\nRun: two</p>\n"


def test_backticks_are_set_as_code_and_stay_text():
    assert render.with_code("<a> `<b>` `") == "&lt;a&gt; <code>&lt;b&gt;</code> `"


def test_every_rewound_page_says_where_events_were_pruned(box):
    recorded = RecordedBox(box.paths.data, box.home)
    recorded.clock.now = time.time() - 3 * events.DAY
    task = recorded.add()
    recorded.clock.now = time.time()
    recorded.finish()
    recorded.do(events.prune, keep_days=1)
    with serving(box) as server:
        for path in ("/", "/timeline", f"/chain/{task}", f"/task/{task}"):
            assert server.ask(path, at="2d").text.count("so this replay may be") == 1, path
            assert "so this replay may be" not in server.ask(path).text


def test_odd_names_and_huge_bodies_break_no_page(site):
    repo = site.recorded.repo("caf\udce9 <i>#?")
    task = site.recorded.add("execute", scope_id=repo, title="\x1b[2J<i>", body="word " * 100_000)
    site.recorded.wrote(site.recorded.start("execute", repo)[0], "\udcff<i>.py", "/etc/outside")
    for path in ("/", "/timeline", f"/chain/{task}", f"/task/{task}"):
        page = site.ask(path)
        assert (page.status, "<i>" in page.text, "\x1b" in page.text) == (200, False, False)
        assert len(page.text) < 300_000
    assert site.json(f"/task/{task}.json", at="0s")["files"]
    assert "<i>.py" in InProcess(site.box).run("pdx", "graph", task, "--files").stdout


def test_a_stalled_client_holds_back_no_checkpoint(box):
    recorded = RecordedBox(box.paths.data)
    recorded.add()
    held = recorded.start("triage")
    with serving(box) as server, socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        stalled.connect(("127.0.0.1", int(server.host.split(":")[1])))
        stalled.sendall(
            f"GET {server.path('/events')} HTTP/1.1\r\nHost: {server.host}\r\n\r\n".encode()
        )
        assert stalled.recv(12) == b"HTTP/1.1 200"
        for _ in range(20_000):
            recorded.event("run.heartbeat", run_id=held[0])
        recorded.do(artifacts.add, *held, "note", "Last", "Still served.")

        assert "Still served." in server.ask(f"/task/{held[1]}").text
        # With no checkpoints it would be over 300 MB.
        assert box.paths.database.with_name("pithos.sqlite-wal").stat().st_size < 100_000_000
        box.wait(lambda: not box.sql("PRAGMA wal_checkpoint(TRUNCATE)")[0]["busy"], "a checkpoint")


def test_it_serves_only_loopback_and_only_a_person(box, site):
    cli = InProcess(box)
    for host in ("192.0.2.1", "elsewhere.invalid", ""):
        assert "loopback only" in cli.error("pdx", "ui", "--host", host)["message"]
    assert "Only a person" in cli.error("pdx", "ui", env={"PITHOS_RUN_ID": "run_x"})["message"]
    assert "Choose another" in cli.error("pdx", "ui", "--port", site.host.split(":")[1])["message"]
    assert "65535" in cli.error("pdx", "ui", "--port", "70000")["message"]


def test_the_browser_is_given_a_ticket_that_works_once(box):
    opened = box.root / "opened"
    (browser := box.root / "browser").write_text(f'#!/bin/sh\necho "$1" > {opened}\n')
    browser.chmod(0o700)
    box.env["BROWSER"] = str(browser)
    with serving(box, "--port", "0") as server:
        url = box.wait(lambda: opened.exists() and opened.read_text().strip(), "the browser")
        ticket = url.partition("token=")[2]
        assert ticket != server.token
        assert server.ask("/", token=ticket).getheader("Location") == server.path("/")
        assert server.ask("/", token=ticket).status == 403
        assert "Nothing is moving or planned" in server.ask("/").text
        assert "Nothing has happened yet" in server.ask("/timeline").text


def test_ctrl_c_stops_it_quietly_with_a_page_open(box, capfd):
    with serving(box) as server, closing(HTTPConnection(server.host, timeout=60)) as page:
        page.request("GET", server.path("/events"))
        stream = page.getresponse()
        assert stream.readline().strip() == b"event: change"
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) in (0, 130)
    assert capfd.readouterr().err == ""


def test_markdown_has_no_raw_html_images_or_script_links():
    html = render.markdown("**b** <img src=x> ![i](http://x/i.png) [l](javascript:alert(1))")
    assert "<strong>b</strong>" in html
    assert "<img" not in html
    assert 'href="javascript' not in html


@pytest.mark.parametrize("size", [1, 2, 12, 60, 300])
def test_a_drawing_flows_down_and_no_cards_overlap(size):
    chance = random.Random(size)
    pairs = {(chance.randrange(n), n) for n in range(1, size) for _ in range(chance.randrange(3))}
    edges = [{"to_task_id": str(a), "from_task_id": str(b), "kind": "after"} for a, b in pairs]
    drawing = layout.lay_out({"tasks": [{"id": str(n)} for n in range(size)], "edges": edges})

    corners = drawing.corners
    assert (len(corners), len(drawing.paths)) == (size, len(edges))
    assert all(corners[str(a)][1] < corners[str(b)][1] for a, b in pairs)
    assert all(0 <= x <= drawing.width - layout.WIDTH for x, _ in corners.values())
    for (x1, y1), (x2, y2) in combinations(corners.values(), 2):
        assert abs(x1 - x2) >= layout.WIDTH or abs(y1 - y2) >= layout.HEIGHT
