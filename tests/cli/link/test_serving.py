"""A call that is cut off, at any point, takes effect once and gets its one answer."""

import json
import os
import signal
import sqlite3
from contextlib import closing

import pytest

from pdx.daemon import succession
from pdx.harness import run_facts
from pdx.harness.hooks import wakes
from pdx.harness.hooks.waiter import NOTICE, WANTED
from pdx.hosts.link import client
from pdx.store import migrations
from pdx.store.messaging import messages
from pdx.store.supervision import launches
from pdx.system.sockets import connect
from tests.support.harness.links import kill_all, until_it_waits
from tests.support.images import ADD, saved_by, written

# The worker kills itself at the point that the file `trap` names, and notes that it did.
TRAPS = """
from pdx.cli.link import connection, reach, serving
from pdx.store import link_calls

def spring(point):
    if point and os.path.exists(f"{root}/trap") and open(f"{root}/trap").read() == point:
        os.rename(f"{root}/trap", f"{root}/sprung")
        os.kill(os.getpid(), signal.SIGKILL)

def around(owner, name, before, after):
    real = getattr(owner, name)
    def trapped(*args):
        spring(before)
        result = real(*args)
        spring(after)
        return result
    setattr(owner, name, trapped)

def send_half(self, *frames, real=connection.Connection.send):
    data = b"".join(frames)
    if frames[-1][:1] == b"X":
        # Never all of it, or the caller could be gone before the trap springs.
        half = min(20, len(data) // 2)
        real(self, data[:half])
        spring("halfway through the answer")
        real(self, data[half:-6])
        spring("before the exit code")
        data = data[max(half, len(data) - 6):]
    real(self, data)

root = os.getcwd()
around(connection.Connection, "request", "before the request", "after the request")
around(connection.Connection, "read_stdin", "", "amid stdin")
around(connection.Connection, "read_file", "", "amid a file")
around(reach, "review", "before the record", "")
around(link_calls.CallStore, "finish", "", "after the commit")
connection.Connection.send = send_half
"""
POINTS = (
    *("before the request", "after the request", "amid stdin", "before the record"),
    *("after the commit", "halfway through the answer", "before the exit code"),
)
WRITING = POINTS[3:]
ESCALATE = ("pithos", "task", "enqueue", "--scope", "global", "--capability", "escalate")
PUSH = {"tool_name": "Bash", "tool_input": {"command": "git push https://example.invalid/x.git"}}


def cut(box, point, call):
    (box.root / "trap").write_text(point)
    result = call()
    (box.root / "sprung").unlink()
    return result


def test_an_image_comes_from_the_runs_side_and_the_box_opens_no_file(box, links):
    watch = """
def note(event, args):
    if event == "open" and str(args[0]).endswith(".png"):
        os.mkdir(f"{root}/opened")
sys.addaudithook(note)
"""
    links.serve(TRAPS + watch)
    war = links.launch("war", repo := box.repo())
    file = written(repo / "page.png", size=(300, 300))
    os.mkfifo(repo / "fifo.png")
    words = (*ADD, "--image", "page.png")

    cut(box, "amid a file", lambda: war.json(*words, cwd=repo))
    added = cut(box, "before the record", lambda: war.json(*words, "--stdin", stdin="A", cwd=repo))

    showing = war.argv("pithos", "task", "artifact", "show", added["artifact"]["id"], "--image")
    assert saved_by(box, showing) == file.read_bytes()
    assert box.sql("SELECT body FROM artifacts") == [{"body": ""}, {"body": "A"}]
    assert "Not a plain file" in war.refusal(*ADD, "--image", repo / "fifo.png")
    assert "No such file" in war.refusal(*ADD, "--image", repo / "missing.png")
    box.write_config("supervisor.toml", {"limits": {"image_bytes": 100_000}})
    assert "limits.image_bytes" in war.refusal(*ADD, "--image", file)

    # As the copy of the client that a run from before images has.
    copy = box.paths.link(war.id) / f"{client.MODULE}.py"
    source = copy.read_text().replace("flags = FILES + ", "flags = ")
    for compiled in copy.parent.rglob("*.pyc"):
        compiled.unlink()
    copy.unlink()
    copy.write_text(source)
    assert "began before the box was upgraded" in war.refusal(*ADD, "--image", file)
    assert not (box.root / "opened").exists()


def test_a_command_killed_at_each_point_takes_effect_once(box, links):
    links.serve(TRAPS)
    war, body = links.launch("war", box.repo()), "Why. " * 50_000

    for point in POINTS:
        words = (*ESCALATE, "--title", point, "--stdin")
        answer = cut(box, point, lambda words=words: war.json(*words, stdin=body))
        assert box.sql("SELECT id FROM tasks WHERE title = ?", point) == [
            {"id": answer["task"]["id"]}
        ]
        assert (
            war.json("pithos", "task", "inspect", answer["task"]["id"], "--json")["task"]["body"]
            == body
        )

    for point in WRITING:
        links.do(messages.send, text=point, sender="person", run_id=war.id)
        read = cut(box, point, lambda: war.json("pithos", "inbox"))
        assert [message["text"] for message in read["messages"]] == [point]

    war.run("pithos", "remember", "The first line")
    for old, point in zip(("first line", *WRITING), WRITING, strict=False):
        words = ("pithos", "remember", point, "--replace", old)
        assert cut(box, point, lambda words=words: war.json(*words))["memory"]["added"]
    assert len(box.sql("SELECT * FROM events WHERE type = 'memory.added'")) == len(WRITING) + 1

    done = cut(box, "after the commit", lambda: war.json("pithos", "task", "complete"))
    assert done["task"] == {"id": war.task, "status": "done"}
    links.do(launches.gone, war.id, 0)
    assert box.sql("SELECT * FROM link_calls") == []


def test_two_sendings_at_once_take_effect_once(box, links):
    links.serve()
    war = links.launch("war", box.repo())
    words = map(str.encode, (*ESCALATE, "--title", "Twice", "--stdin"))
    call = client.frame(client.CALL, b"\0".join([client.VERSION, b"a" * 32, b"", b"/", *words]))
    war.run("pithos", "inbox")

    with connect(war.socket, 60) as first, connect(war.socket, 60) as second:
        for data in (call, client.frame(client.DATA, b"Why")):
            for peer in (first, second):
                peer.sendall(data)
                assert peer.recv(5) == client.frame(client.READ)
        for peer in (first, second):
            peer.sendall(client.frame(client.DATA, b""))
        kinds = sorted(peer.recv(1) for peer in (first, second))

    assert kinds == sorted([client.OUT, client.LATER])
    assert len(box.sql("SELECT * FROM tasks WHERE title = 'Twice'")) == 1


def test_a_hook_that_is_cut_off_loses_nothing_that_it_had_to_say(box, links):
    links.serve(TRAPS)
    repo = box.repo()
    for point in WRITING:
        war = links.launch("war", repo)
        transcript = str(war.files.harness_home / "one.jsonl")
        cut(box, point, lambda war=war, t=transcript: war.hook("SessionStart", transcript_path=t))
        assert links.do(launches.get, war.id).activity == "working"

        assert "still hold" in cut(box, point, lambda war=war: war.hook("Stop"))["reason"]
        assert war.hook("Stop") == {}


def test_calls_and_hooks_wait_while_the_box_is_down_and_the_next_server_answers(box, links):
    server = links.serve()
    war = links.launch("war", box.repo())
    war.run("pithos", "inbox")
    kill_all(server)

    with (
        war.start_hook("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}) as gate,
        war.start("pithos", "task", "complete", "--report", "-", stdin="All done") as complete,
    ):
        for waiting in (gate, complete):
            until_it_waits(waiting)
        assert box.task(war.task)["status"] == "claimed"
        links.serve()

        assert '"allow"' in gate.communicate(timeout=60)[0]
        assert complete.wait(60) == 0
    assert box.sql("SELECT body FROM artifacts") == [{"body": "All done"}]


def test_an_approval_outlives_the_server_and_is_asked_for_once(box, links):
    server = links.serve()
    war = links.launch("war", box.repo())

    with war.start_hook("PreToolUse", **PUSH) as gate:
        (asked,) = box.wait(lambda: box.sql("SELECT id FROM approvals"), "the request")
        assert war.json("pithos", "task", "heartbeat")["ok"], "the wait holds no lock"
        kill_all(server)
        # As the daemon of a version with a newer schema does.
        links.do(succession._drop_requests, box.paths)
        box.run("pdx", "approve", asked["id"])
        links.serve()
        answer = json.loads(gate.communicate(timeout=60)[0])["hookSpecificOutput"]

    assert answer["permissionDecision"] == "allow"
    assert box.sql("SELECT id FROM approvals") == [asked]

    with war.start_hook("PreToolUse", **PUSH) as gate:
        box.wait(lambda: box.sql("SELECT id FROM approvals WHERE status = 'pending'"))
        gate.kill()
    box.wait(lambda: box.sql("SELECT id FROM approvals WHERE status = 'abandoned'"))


@pytest.mark.parametrize("outage", ["migrated", "locked"])
def test_a_store_that_an_upgrade_has_taken_makes_calls_wait(box, links, outage):
    note_each = """
from pdx.cli.link import serving
from pdx.store import db
db.Store.__init__.__defaults__ = (*db.Store.__init__.__defaults__[:-1], 0.05)
def answer(*args, real=serving.Server.answer, tries=open("tries", "ab", 0)):
    return (real(*args), tries.write(b"."))[0]
serving.Server.answer = answer
"""
    links.serve(note_each)
    war = links.launch("war", box.repo())
    with closing(sqlite3.connect(box.paths.database, isolation_level=None)) as db:
        head = migrations.head()
        take, give_back = {
            "migrated": (f"PRAGMA user_version = {head + 1}", f"PRAGMA user_version = {head}"),
            "locked": ("BEGIN IMMEDIATE", "ROLLBACK"),
        }[outage]
        db.execute(take)
        with war.start_hook("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}) as gate:
            box.wait(lambda: (box.root / "tries").stat().st_size >= 3, "it to be put off")
            db.execute(give_back)
            assert '"allow"' in gate.communicate(timeout=60)[0]


def test_a_wake_arrives_through_the_link_even_if_its_worker_dies(box, links):
    links.serve(TRAPS)
    pandora = links.launch("pandora")

    def waiter():
        return pandora.start("pdx", "hook", "--run", pandora.id, wakes.EVENT)

    with waiter() as old:
        box.wait((pandora.files.dir / "wake.lock").exists)
        with waiter() as new:
            assert old.wait(60) == 0
            new.send_signal(signal.SIGINT)
            new.wait(60)
    for point in WRITING:
        with waiter() as waiting:
            wakes.mark(pandora.files, busy=False)
            wakes.end_streak(pandora.files)
            (box.root / "trap").write_text(point)
            wakes.request(pandora.files)
            assert (waiting.wait(60), waiting.stderr.read()) == (2, f"{NOTICE}\n")
        (box.root / "sprung").unlink()
        assert not (pandora.files.dir / WANTED).exists()


def test_an_event_cannot_point_the_box_at_another_file_or_session(box, links):
    links.serve()
    war = links.launch("war", box.repo(), mode="hitl")
    secret = box.root / "secret.jsonl"
    secret.write_text('{"type": "assistant", "message": {"content": "A dummy secret"}}\n')
    through_home = f"{war.files.harness_home}/{'../' * 20}{secret}"

    for path in (str(secret), through_home, "secret.jsonl"):
        war.hook("SessionStart", transcript_path=path, session_id="--dangerously-skip-permissions")
        cost = {"cost": {"total_cost_usd": 1}, "transcript_path": path}
        war.run("pdx", "hook", "--run", war.id, "StatusLine", stdin=json.dumps(cost))

    run = links.do(launches.get, war.id).run
    assert (run.session_id, run.session_log_path) == ("a-session", "/nowhere.jsonl")
    assert "secret" not in json.dumps([run_facts.read(war.files, n) for n in ("sessions", "costs")])
    assert "dummy" not in war.run("pdx", "run", "transcript").stdout
