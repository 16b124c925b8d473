"""The pool and its workers, serving a probe whose "command" is a line of Python."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from tests.support.box import BIN, Box
from tests.support.hosts import process_in, runs
from tests.support.waiting import wait_until
from tests.support.warm import WARM, warm_server

PROBE = """
import json, os, sys, tempfile, time
from pdx.cli import main
from pdx import wire
from pdx.cli.warm import __main__ as server, pool, preload, worker
main.run = lambda tool, args: exec(args[0], globals()) or 0
preload.preload = lambda: None
exec(sys.argv[1])
server.serve()
"""
PID = "print(os.getpid())"
HOLD = "print(os.getpid(), file=open({!r}, 'w')); print(sys.stdin.read())"
STATE = (
    "print(json.dumps([os.getpid(), os.environ.get('SECRET'), os.getcwd(), os.umask(0o777),"
    "time.strftime('%z'), tempfile.gettempdir(), sys.stdin.encoding, len(os.listdir('/dev/fd'))]));"
    "os.environ['SECRET'] = 'set by the command'; os.chdir('/usr')"
)


@pytest.fixture
def serve(box):
    with ExitStack() as stack:
        yield lambda setup="", box=box: stack.enter_context(
            warm_server(box, [sys.executable, "-c", PROBE, setup])
        )


def hold(box, name="held"):
    """A command that runs until its stdin closes. Returns its client and its worker."""
    client = subprocess.Popen(
        [BIN / "pithos", HOLD.format(name)],
        env=box.env | WARM,
        cwd=box.root,
        text=True,
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
    )
    return client, process_in(box.root / name)


def workers(server):
    return [child for child in psutil.Process(server.pid).children() if runs(child)]


def test_nothing_leaks_from_one_caller_to_the_next(box, serve):
    serve("pool.PATIENCE_SECONDS = 60; pool._CORES = 1")
    odd = {"SECRET": "s", "TZ": "XXX-9", "TMPDIR": box.home, "PYTHONIOENCODING": "latin-1"}
    call = ["sh", "-c", 'umask "$1"; exec pithos "$2"', "sh"]
    first = box.json(*call, "027", STATE, env=WARM | odd, cwd=box.home)
    second = box.json(*call, "002", STATE, env=WARM | {"TZ": "UTC0"})
    assert first[1:-1] == ["s", str(box.home), 0o027, "+0900", str(box.home), "iso8859-1"]
    assert second[1:-1] == [None, str(box.root), 0o002, "+0000", box.env["TMPDIR"], "utf-8"]
    assert (first[0], first[-1]) == (second[0], second[-1])


def test_the_pool_keeps_a_clients_socket_until_its_worker_is_done(box, serve):
    """macOS may flush a descriptor in transit once its sender has closed it."""
    server = psutil.Process(serve("pool.PATIENCE_SECONDS = 60; pool._CORES = 1").pid)

    def lent():
        """Less the listener and the bell, the connections that bear the socket's name."""
        return sum(bool(each.laddr) for each in server.net_connections("unix")) - 2

    wait_until(lambda: lent() == 0, what="the first greeting to be over")
    client, _ = hold(box)
    assert lent() == 1
    client.communicate("")
    wait_until(lambda: lent() == 0, what="the socket to be closed")


def test_a_request_over_the_limit_runs_nothing(box, serve):
    serve("worker._LARGEST_REQUEST = 1000")
    big = ["x" * 100_000] * 10
    assert box.run("pithos", "open('ran', 'w')", *big, env=WARM, check=False).returncode
    assert not (box.root / "ran").exists()
    assert box.run("pithos", PID, env=WARM).stdout


def test_large_arguments_and_environments_arrive_whole(box, serve):
    serve()
    code = "print(sum(map(len, sys.argv[2:])), len(os.environ['BIG']))"
    done = box.run("pithos", code, *["a" * 100_000] * 4, env=WARM | {"BIG": "b" * 100_000})
    assert done.stdout == "400000 100000\n"


def test_stuck_commands_hold_up_nobody_and_the_pool_shrinks_back(box, serve):
    server = serve("pool.IDLE_SECONDS = 0.2")
    stuck = [hold(box, f"held{number}")[0] for number in range(10)]
    assert box.run("pithos", "print('through')", env=WARM).stdout == "through\n"
    assert [client.communicate("done")[0] for client in stuck] == ["done\n"] * 10
    wait_until(lambda: len(psutil.Process(server.pid).children()) == 1)


def test_recycling_workers_loses_no_call(box, serve):
    serve("worker.MAX_REQUESTS = 3")
    with ThreadPoolExecutor(8) as callers:
        pids = list(callers.map(lambda _: box.json("pithos", PID, env=WARM), range(32)))
    assert max(map(pids.count, pids)) <= 3


def test_a_killed_client_stops_its_command(box, serve):
    serve()
    client, worker = hold(box)
    with client:
        client.kill()
        wait_until(lambda: not runs(worker))
    assert box.json("pithos", PID, env=WARM) != worker.pid


def test_a_worker_that_dies_leaves_the_outcome_unknown_and_nothing_is_run_again(box, serve):
    serve()
    client, worker = hold(box)
    worker.kill()
    error = json.loads(client.communicate()[1])["error"]
    assert "outcome is unknown" in error["message"]
    assert client.returncode == 1


@pytest.mark.parametrize("ending", ["stdin", signal.SIGTERM, signal.SIGKILL])
def test_the_request_in_hand_is_finished_when_the_server_ends(box, serve, ending):
    server = serve()
    client, _ = hold(box)
    box.run("pithos", PID, env=WARM)
    server.stdin.close() if ending == "stdin" else server.send_signal(ending)
    server.wait()
    assert box.paths.warm_socket.exists() == (ending == signal.SIGKILL)
    assert client.communicate("finished") == ("finished\n", "")
    assert client.returncode == 0
    wait_until(lambda: not box.processes())
    assert "Usage: pithos" in box.run("pithos", "--help").stdout


def test_an_old_server_leaves_its_successors_socket(box, serve):
    old = serve()
    box.paths.warm_socket.unlink()
    serve()
    old.stdin.close()
    old.wait()
    assert box.run("pithos", "print(1)", env=WARM).stdout == "1\n"
    assert box.paths.warm_socket.stat().st_mode & 0o077 == 0


def test_a_server_of_another_version_is_not_used(box, serve):
    serve("wire.pdx.__version__ = '0.0.0'")
    assert "Usage: pithos" in box.run("pithos", "--help").stdout
    assert "No warm server" in box.error("pithos", "--help", env=WARM)["message"]


def test_a_frozen_server_is_given_up_on(box, serve):
    server = serve()
    server.send_signal(signal.SIGSTOP)
    try:
        assert "Usage: pithos" in box.run("pithos", "--help").stdout
    finally:
        server.send_signal(signal.SIGCONT)
    assert box.run("pithos", "print(1)", env=WARM).stdout == "1\n"


def test_each_client_reaches_its_own_box_past_the_socket_path_limit(box, serve):
    one, two = (Box(box.root, box.root / ("d" * 200 + end)) for end in "12")
    try:
        first, second = serve(box=one).pid, serve(box=two).pid
        which = "print(json.dumps([os.getppid(), os.getcwd()]))"
        here = str(box.root)
        assert one.json("pithos", which, env=WARM) == [first, here]
        assert two.json("pdx", which, env=WARM) == [second, here]
        assert one.json("pdx", which, "--data-dir", two.paths.data, env=WARM) == [second, here]
        named = WARM | {"PITHOS_DB": os.path.relpath(two.paths.database, here)}
        assert one.json("pithos", which, env=named) == [second, here]
        assert one.json("pdx", which, env=named) == [first, here]
    finally:
        os.rmdir(one.tmux_dir)
        os.rmdir(two.tmux_dir)


def test_an_idle_server_sleeps(box, serve):
    server = serve()
    everyone = [psutil.Process(server.pid), *workers(server)]
    counts = []

    def stayed_asleep():
        counts.append(tuple(process.num_ctx_switches() for process in everyone))
        return len(counts) >= 25 and len(set(counts[-25:])) == 1

    wait_until(stayed_asleep)
