"""A link as a socket: who calls, what passes, and what a run can do to the server."""

import json
import os
import pty
import signal
import socket
import subprocess
from contextlib import ExitStack

import psutil
import pytest

from pdx.hosts.link import client, ends
from pdx.system.sockets import connect
from tests.support.box import BIN
from tests.support.harness.links import kill_all, until_it_waits
from tests.support.hosts import runs

ID = b"0" * 32
NOTE = ("pithos", "task", "artifact", "add", "--kind", "note", "--title", "A note")


def call(*words, version=client.VERSION, id=ID):
    return client.frame(client.CALL, b"\0".join([version, id, b"", b"/", *words]))


def exchange(run, data):
    with connect(run.socket, 60) as peer:
        peer.sendall(data)
        return peer.makefile("rb").read()


def workers(server):
    return [child for child in psutil.Process(server.pid).children() if runs(child)]


def test_the_socket_fixes_the_caller_whatever_it_says(box, links):
    links.serve()
    war, other = links.launch("war", box.repo()), links.launch("toil")
    elsewhere = box.root / "elsewhere"
    lies = {
        "PITHOS_RUN_ID": other.id,
        "PITHOS_DB": elsewhere / "pithos.sqlite",
        "PDX_DATA_DIR": elsewhere,
        "PDX_USER_DATA_DIR": elsewhere,
        "PDX_HOOK": "1",
    }

    for env in (lies, dict.fromkeys(box.env)):
        assert war.json(*NOTE, env=env)["artifact"]["run_id"] == war.id
        assert "is the person's" in war.refusal("pdx", "approve", "any", env=env)
    for where in (["--data-dir", elsewhere, "task", "list"], ["task", "list", "--data-dir=/x"]):
        assert len(war.json("pdx", *where, "--json")["tasks"]) == 2
    assert "acts only as itself" in war.refusal("pithos", "task", "complete", "--run", other.id)
    war.run("pdx", "hook", "--run", other.id, "PermissionRequest", stdin="{}")

    waiting = box.sql("SELECT run_id FROM launches WHERE activity = 'waiting'")
    assert waiting == [{"run_id": war.id}]
    assert not elsewhere.exists()


def test_a_call_takes_nothing_from_the_person_who_called_before(box, links):
    links.serve()
    war = links.launch("war", box.repo())
    box.run("pdx", "task", "list", env={"PDX_WARM": "require", "PDX_DEBUG": "1"})

    assert "Traceback" not in war.run("pithos", "task", "inspect", "none", check=False).stderr
    assert box.json("pdx", "add", "Mine", "--json", env={"PDX_WARM": "require"})["task"]
    assert box.sql("SELECT origin FROM tasks WHERE title = 'Mine'") == [{"origin": "person"}]


def test_an_installed_command_finds_the_link_where_no_warm_server_is_in_sight(box, links):
    links.serve()
    war = links.launch("war", box.repo())
    box.paths.warm_socket.unlink()

    for words, more in [
        (("pithos", "init"), {}),
        # Outside, these never go to a server.
        (("pithos", "init"), {"PDX_WARM": "off"}),
        (("pdx", "tell", "pandora", "See /dev/tty"), {}),
    ]:
        refused = box.error(BIN / words[0], *words[1:], env={"PITHOS_RUN_ID": war.id, **more})
        assert "inside the sandbox" in refused["message"]


def test_stdin_is_read_only_when_wanted_and_arrives_whole(box, links):
    links.serve()
    war, body = links.launch("war", box.repo()), "é\N{SNOWMAN} line\n" * 100_000

    left = box.run("sh", "-c", '"$@" >/dev/null; cat', "sh", *war.argv(*NOTE), stdin="untouched")
    added = war.json(*NOTE, "--stdin", stdin=body)["artifact"]["id"]
    shown = war.json("pithos", "task", "artifact", "show", added, "--json")
    ours, theirs = pty.openpty()
    typed = subprocess.run(war.argv(*NOTE, "--stdin"), stdin=theirs, capture_output=True, text=True)
    os.close(ours), os.close(theirs)

    assert left.stdout == "untouched"
    assert shown["artifact"]["body"] == body
    assert "not a terminal" in typed.stderr


def test_output_streams_across_a_restart_and_ctrl_c_ends_it(box, links):
    server = links.serve()
    war = links.launch("war", box.repo())
    with war.start("pdx", "status", "--watch", "--json") as watch:
        assert json.loads(watch.stdout.readline())["ok"]
        kill_all(server)
        links.queue("triage", title="Queued meanwhile")
        links.serve()
        while "Queued meanwhile" not in (line := watch.stdout.readline()):
            assert line
        assert json.loads(line)["ok"]

        watch.send_signal(signal.SIGINT)
        assert (watch.wait(60), watch.stderr.read()) == (130, "")


def test_ctrl_c_while_it_reads_stdin_or_waits_for_the_box_stores_nothing(box, links):
    war = links.launch("war", box.repo())
    for serving in (False, True):
        if serving:
            links.serve()
        with war.start(*NOTE, "--stdin") as caller:
            if serving:
                # More than a pipe holds, so the command has begun to read.
                caller.stdin.write("x" * 200_000)
                caller.stdin.flush()
            else:
                until_it_waits(caller)
            caller.send_signal(signal.SIGINT)
            assert caller.wait(60) == 130
    assert box.sql("SELECT * FROM artifacts") == []


@pytest.mark.slow
def test_what_is_no_call_is_refused_and_the_link_goes_on(box, links):
    server = links.serve()
    war = links.launch("war", box.repo())
    war.run("pithos", "inbox")
    no_calls = [
        client.frame(client.DATA, b""),
        client.frame(client.CALL, b""),
        call(b"sh", b"-c", b"true"),
        call(b"pithos", b"inbox", version=b"99"),
        call(b"pithos", b"inbox", id=b"../../x"),
    ]

    for data in no_calls:
        assert b"no call of this box" in exchange(war, data)
    assert b"limits.link_request_bytes" in exchange(war, client.CALL + b"\xff" * 4)
    assert b"at most 2,000 arguments" in exchange(war, call(b"pithos", *[b"-h"] * 3000))
    assert b"not UTF-8" in exchange(war, call(b"pithos", b"search", b"\xff"))
    with connect(war.socket, 60) as peer, (box.root / "sent").open("w") as sent:
        socket.send_fds(peer, [call(b"pdx", b"status", b"--watch", b"--json")], [sent.fileno()])
        assert peer.recv(1) == client.OUT
        held = [file.path for worker in workers(server) for file in worker.open_files()]
    assert str(box.root / "sent") not in held
    assert war.json("pithos", "inbox")["unread"] == 0


def test_a_run_that_floods_or_stalls_keeps_to_its_share(box, links):
    server = links.serve("from pdx.cli.link import listeners; listeners.CALLS_AT_ONCE = 3")
    greedy, other = links.launch("war", box.repo()), links.launch("toil")
    greedy.run("pithos", "inbox")
    stalling = call(*map(str.encode, NOTE), b"--stdin")

    with ExitStack() as stack:
        peers = [stack.enter_context(connect(greedy.socket, 60)) for _ in range(40)]
        for peer in peers:
            peer.sendall(stalling)
        assert [peer.recv(1) for peer in peers[:3]] == [client.READ] * 3

        assert other.json(*NOTE)["ok"]
        assert box.json("pdx", "add", "Mine", "--json", env={"PDX_WARM": "require"})["ok"]
        assert len(workers(server)) <= 5
        peers[0].close()
        assert peers[3].recv(1) == client.READ


def test_a_removed_link_is_closed_and_a_waiting_call_is_told(box, links):
    war = links.launch("war", box.repo())
    with war.start("pithos", "inbox") as caller:
        until_it_waits(caller)
        ends.remove(box.paths, war.id)
        assert "This run has ended" in caller.communicate(timeout=60)[1]

    server = psutil.Process(links.serve().pid)
    before = len(server.net_connections("unix"))
    toil = links.launch("toil")
    toil.run("pithos", "inbox")
    ends.remove(box.paths, toil.id)
    box.wait(lambda: len(server.net_connections("unix")) <= before, "the listener to close")


def test_a_server_with_no_link_loads_none_of_this(box, links):
    probe = (
        "from pdx.cli import main\n"
        "main.run = lambda *_: print([name for name in sys.modules if 'link' in name]) or 0"
    )
    links.serve(probe)

    assert box.run("pithos", "inbox", env={"PDX_WARM": "require"}).stdout == "[]\n"
