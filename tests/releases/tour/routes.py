"""The parts of the tour that go through `pdx ui`."""

import json
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect as connect_websocket

from tests.support.web.ui import Server


@contextmanager
def _serving(tour):
    """Gives the server, and a function that asks it and notes the answer."""
    box, argv = tour.box, ["pdx", "ui", "--no-open", "--json"]
    with subprocess.Popen(argv, env=box.env, cwd=box.root, stdout=subprocess.PIPE) as process:
        try:
            announced = tour.note("pdx ui", json.loads(process.stdout.readline()))
            server = Server(process, announced["url"])

            def visit(route, id="", body=None, status=200):
                answer = server.ask(route.format(id=id, name="brief"), body, limit=300)
                assert answer.status == status, answer.text
                method = "GET" if body is None else "POST"
                return tour.note(f"{method} {route} ({status})", json.loads(answer.text))

            yield server, visit
        finally:
            process.terminate()


def look_and_approve(tour, ask):
    box, ids = tour.box, tour.ids
    with _serving(tour) as (server, visit):
        for route in ("/status.json", "/timeline.json", "/report.json"):
            visit(route)
        for name in ("health", "config", "graph", "daemon/status"):
            visit(f"/api/{name}")
        for route in ("/chain/{id}.json", "/task/{id}.json", "/api/task/{id}"):
            for task in ("plan", "gated", "better", "last", "build", "land", "endless"):
                visit(route, ids[task])
            visit(route, "task_nothing", status=404)
        visit("/whole/{name}/{id}.json", ids["build"])
        address = f"ws://{server.host}{server.path('/ws/graph')}"
        with connect_websocket(address, proxy=None) as socket:
            tour.note("WEBSOCKET /ws/graph", json.loads(socket.recv(60)))
        visit("/api/suggestion/{id}/accept", ids["wanted"], {})
        visit("/api/suggestion/{id}/dismiss", ids["unwanted"], {})
        visit("/api/proposal/{id}/approve", ids["clicked_proposal"], {})
        visit("/api/proposal/{id}/reject", ids["declined_proposal"], {"text": "No."})
        visit("/api/task/{id}/reply", box.alerts("budget")[0]["id"], {"text": "Leave it."})
        visit("/api/approval/{id}/approve", ids["approval"], {})
        ask("site")
        visit("/api/approval/{id}/deny", ids["approval"], {"text": "Not today."})
        ask("shop")


def answer_alerts_and_a_change(tour):
    box, repo = tour.box, tour.ids["repo"]
    with _serving(tour) as (_, visit):
        task = box.add("Endless")
        for count, action in enumerate(("replay", "dismiss"), 1):
            tour.agents.wait_for("claim", count, task_id=task)
            box.run("pdx", "task", "kill", task)
            visit(f"/api/alert/{{id}}/{action}", box.alerts()[-1]["id"], {})

        added = tour.call("pdx add Changed --to execute --in {repo} --hold --json")
        land = added["land"]["id"]

        def as_read():
            box.wait(lambda: box.task(land)["parked"], "the change to be held")
            return {"commit": visit("/change/{id}.json", land)["changes"][0]["commit"]}

        visit("/api/change/{id}/send-back", land, {**as_read(), "text": "Again."})
        read = as_read()
        (repo / "Changed.txt").write_text("This conflicts.\n")
        box.git(repo, "add", "Changed.txt")
        box.git(repo, "commit", "-qm", "Get there first")
        visit("/api/change/{id}/land", land, read)
        box.wait_for_task(land, "failed")
        visit("/api/alert/{id}/land", box.alerts()[-1]["id"], {})
        visit("/api/change/{id}/drop", land, {})
