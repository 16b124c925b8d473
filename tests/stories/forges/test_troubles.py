"""A forge that fails, in a whole box. Each cause is one item, which goes by itself."""

import json
import shlex
import time
from contextlib import suppress
from threading import Event

import psutil

from pdx.config.load import effective
from pdx.store.db import Store
from pdx.store.supervision import launches, spending
from tests.stories.failures.test_adoption import kill_daemon
from tests.support import fagent
from tests.support.cli import InProcess
from tests.support.fagent import do, on


def answering(status, body, **headers):
    def answer(request):
        request.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            request.send_header(name.replace("_", "-"), value)
        request.end_headers()
        request.wfile.write(body.encode())

    return answer


def waiting(box):
    return InProcess(box).json("pdx", "status", "--json")["waiting"]


def runs_gh(box):
    with suppress(psutil.Error):
        return any(each.name() == "gh" for each in box.processes())
    return True


def open_box(box, sites, tables=None, **settings):
    """Returns a pull request in each repo, once all are open."""
    landing = {"mode": "pr", "mend": 1, "poll_seconds": 0.3, **sites[0].admit(box), **settings}
    limits = {"forge_seconds": 15}
    box.write_config("supervisor.toml", {"landing": landing, "limits": limits, **(tables or {})})
    fagent.install(box, on("execute", do("write", path="{task}.txt"), do("commit")))
    box.open()
    for number, hosted in enumerate(sites):
        box.add("Change", "--to", "execute", "--in", hosted.clone(box.root / f"{number}"), "--land")
    sql = "SELECT * FROM pull_requests"
    box.wait(lambda: len(box.sql(sql)) == len(sites), "the pull requests")
    return [next(e for e in box.sql(sql) if e["url"].startswith(each.url)) for each in sites]


def only_item(box, words):
    def is_alone():
        items = waiting(box)
        return len(items) == 1 and words in items[0]["title"] + items[0]["detail"] and items[0]

    return box.wait(is_alone, f"one item that says {words!r}")


def test_each_fault_of_a_site_is_one_item_for_all_its_repos_and_loses_nothing(box, github):
    sites = [github.repo(), github.repo()]
    first, _ = open_box(box, sites)

    github.fault = answering(200, "<html>Sign in to the Wi-Fi</html>")
    sites[0].status(first["pushed_commit"], "failure")
    only_item(box, "is not JSON")

    released = Event()
    github.fault = lambda request: released.wait(120)
    box.wait_for_task(box.add("Other work goes on"), "done")
    only_item(box, "did not answer")
    assert box.alerts() == []

    limit = json.dumps({"message": "API rate limit exceeded"})
    github.fault = answering(403, limit, Retry_After="3000")
    released.set()
    only_item(box, "limits the box's requests")
    kill_daemon(box)
    # The other repo's request may have been on its way.
    box.wait(lambda: not runs_gh(box), "gh to end")
    github.fault, asked = None, len(github.seen)
    box.open()
    box.wait_for_task(box.add("The new daemon is at work"), "done")
    assert box.sql("SELECT 1 FROM landing_waits WHERE retry_at > ?", time.time() + 2000)
    assert (len(github.seen), box.alerts()) == (asked, [])

    InProcess(box).run("pdx", "resume")
    box.wait(lambda: waiting(box) == [], "the item to go")
    pushed = "SELECT 1 FROM pull_requests WHERE id = ? AND pushed_commit != ?"
    box.wait(lambda: box.sql(pushed, first["id"], first["pushed_commit"]), "the mend's push")


def test_a_wrong_token_and_a_missing_repo_each_raise_one_alert(box, gitea):
    hosted = gitea.repo()
    (pull,) = open_box(box, [hosted], wait_for_merge=True)

    hosted.admit(box, token="a-token-that-is-wrong")
    item = only_item(box, "token")
    kill_daemon(box)
    box.open()
    tries = "SELECT tries FROM landing_waits"
    before = box.sql(tries)
    box.wait(lambda: box.sql(tries) != before, "the new daemon to try")
    assert (len(box.alerts()), only_item(box, "token")["command"]) == (1, item["command"])
    assert "a-token-that-is-wrong" not in f"{box.alerts()} {box.paths.log.read_text()}"
    hosted.admit(box)
    box.wait(lambda: waiting(box) == [], "the item to go")

    hosted.api("PATCH", "", {"private": True})
    hosted.remove_writer(hosted.box)
    item = only_item(box, "was not found")
    hosted.merge(pull["number"])
    hosted.api("PUT", f"collaborators/{hosted.box.login}", {"permission": "write"})
    box.run(*shlex.split(item["command"]), check=False)
    box.wait_for_task(pull["task_id"], "done")
    box.wait(lambda: waiting(box) == [], "the item to go")
    assert len(box.alerts()) == 2


def test_a_mend_waits_while_its_chain_is_over_budget(box, github):
    hosted = github.repo()
    [pull] = open_box(box, [hosted], {"budgets": {"chain_usd": 5}})
    wars = "SELECT id FROM runs WHERE agent_kind = 'war'"
    [first] = box.sql(wars)
    with Store(box.paths.database, lambda: effective(box.paths).rules).write() as tx:
        totals = dict.fromkeys(spending.COUNTS, 0) | {"cost_usd": 6}
        spending.record(tx, launches.get(tx, first["id"]), totals, "model")

    hosted.status(pull["pushed_commit"], "failure")
    item = only_item(box, "5")
    assert item["command"].startswith("pdx budget raise chain_usd")
    assert len(box.sql(wars)) == 1

    box.run(*shlex.split(item["command"]))
    box.wait(lambda: hosted.tip(pull["branch"]) != pull["pushed_commit"], "the mend")
