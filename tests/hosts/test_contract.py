"""What every host promises, with the sandbox and without."""

import json
import os
import re
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from pdx.domain.errors import LaunchError
from pdx.hosts import shim
from pdx.hosts.protocol import Sighting
from pdx.hosts.registry import hosts
from pdx.sandbox import record
from pdx.system import sockets
from tests.support import sandboxes
from tests.support.box import Box
from tests.support.hosts import program, runs, wait_gone, wait_said, written
from tests.support.waiting import wait_until

STUBBORN = """
import os, signal, sys, time
if os.fork() == 0:
    os.setsid()
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    with open("child", "w") as file:
        print(os.getpid(), file=file)
    time.sleep(600)
while not os.path.exists("child") or sys.argv[1] == "stay":
    time.sleep(0.05)
"""


@pytest.fixture(params=["afk", "hitl"])
def mode(request):
    return request.param


@pytest.fixture(params=["open", pytest.param("confined", marks=pytest.mark.sandbox)])
def confined(request):
    return request.param == "confined"


@pytest.fixture
def host(box, mode, confined):
    return made(box, box.env, mode, confined)


def made(box, env, mode, confined):
    host = hosts(box.paths, env)[mode]
    if confined:
        start = host.start
        usual = sandboxes.usual(box, box.root)
        usual = usual.plus(read=[box.paths.run_files("run_a").dir], variables=["BIG"])
        host.start = lambda it: start(replace(it, confinement=replace(usual, cwd=Path(it.cwd))))
    return host


def process_in(box, name, confined):
    """The process whose pid is in this file. A sandbox numbers its processes apart."""
    pid = written(box.root / name)
    if not confined:
        return psutil.Process(int(pid))
    for process in box.processes():
        with suppress(OSError):
            if re.search(rf"NSpid:\t.+\t{pid}\n", Path(f"/proc/{process.pid}/status").read_text()):
                return process
    pytest.fail(f"No sandbox has a process {pid}.")


def assert_nothing_left(box):
    assert box.sessions() == []
    assert list(box.paths.runs.glob("*.pid")) == []
    assert list(box.paths.runs.glob(f"*/{shim.SPEC}")) == []
    # The fork server is this process's child, and stays as long as its host.
    ours = psutil.Process().children()
    wait_until(lambda: set(box.processes()) <= set(ours), state=box.processes)


def test_a_run_is_alive_until_it_is_stopped_politely(box, host):
    started = host.start(program(box, "echo >up; exec sleep 600"))
    written(box.root / "up")
    assert started.name == "pdx--run_a"
    assert host.look("run_a") == Sighting("alive", started.pid)
    assert written(box.paths.run_files("run_a").pid) == str(started.pid)
    assert host.stop("run_a", 60)
    assert host.look("run_a") == Sighting("gone", started.pid, -15)
    assert host.stop("run_a", 60)
    assert_nothing_left(box)


def test_a_run_that_is_stopped_has_its_say_and_its_own_status(box, host):
    host.start(program(box, "trap 'echo tidied >&2; exit 3' TERM; echo >up; sleep 600 & wait"))
    written(box.root / "up")
    assert host.stop("run_a", 60)
    assert host.look("run_a").exit_status == 3
    assert "tidied" in host.output("run_a")


def test_an_exit_rings_and_leaves_its_status_and_last_words(box, host):
    box.paths.data.mkdir(exist_ok=True)
    with sockets.bind(box.paths.doorbell, socket.SOCK_DGRAM) as bell:
        bell.settimeout(90)
        pid = host.start(program(box, "echo no such model >&2; exit 7")).pid
        bell.recv(1)
    assert host.look("run_a") == Sighting("gone", pid, 7)
    wait_said(host, "no such model")
    assert host.stop("run_a", 60)
    assert host.output("run_a").strip() == "no such model"
    assert_nothing_left(box)


def test_any_path_and_any_size_of_arguments_and_environment_arrive_intact(tmp_path, mode, confined):
    box = Box(tmp_path, tmp_path / ("d" * 150) / "a b#{pid}$(x)'\n␞é;")
    cwd = box.root / "c #(x) \udcff;"
    cwd.mkdir()
    words = ["p" * 65536, "-t", ";", "a;", "#{pane_id}", "$HOME", "", "\n\udcff"]
    code = "import json,os,sys; print(json.dumps([sys.argv[1:], dict(os.environ), os.getcwd()]),"
    argv = [sys.executable, "-c", code + "file=open('seen','w'))", *words]
    host = made(box, {**box.env, "LC_ALL": "C", "ONLY_THE_HOST": "1"}, mode, confined)
    try:
        host.start(program(box, "", argv=argv, cwd=cwd, env={"BIG": "e" * 32768}))
        assert wait_gone(host).exit_status == 0
        seen_words, env, seen_cwd = json.loads(written(cwd / "seen"))
        assert (seen_words, env["BIG"], seen_cwd) == (words, "e" * 32768, str(cwd))
        assert "ONLY_THE_HOST" not in env
        assert host.stop("run_a", 60)
        assert_nothing_left(box)
    finally:
        box.destroy()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"argv": ["no-such-harness"]}, "Cannot run no-such-harness: it is not on PATH"),
        ({"argv": ["/dev/null"]}, "Cannot run /dev/null: Permission denied"),
        ({"argv": ["sh", "a\0b"]}, "Cannot run sh: embedded null"),
        ({"cwd": "/no/such/dir"}, "Cannot enter /no/such/dir: No such file"),
    ],
)
def test_a_launch_that_cannot_work_says_why_and_leaves_nothing(box, host, change, cause):
    with pytest.raises(LaunchError, match=cause):
        host.start(program(box, "true", **change))
    assert host.look("run_a").liveness == "gone"
    assert_nothing_left(box)


def test_a_run_that_never_started_is_gone_and_cannot_start_once_stopped(box, host):
    assert host.look("run_a") == Sighting("gone")
    assert host.stop("run_a", 60)
    with pytest.raises(LaunchError, match="stopped"):
        host.start(program(box, "touch ran"))
    assert not (box.root / "ran").exists()
    assert_nothing_left(box)


def test_a_run_gets_its_input_and_if_confined_no_way_to_write_its_files(box, host, confined):
    files = box.paths.run_files("run_a")
    files.dir.mkdir(parents=True)
    files.first_message.write_text("Do this.\n")
    script = f"cat >heard; ls /dev/fd >open; echo >>/dev/stdin; touch {files.dir}/planted"
    host.start(replace(program(box, script), stdin=files.first_message))
    wait_gone(host)
    assert written(box.root / "heard") == "Do this."
    # The last is the listing's own.
    assert written(box.root / "open").split() == ["0", "1", "2", "3"] or sys.platform != "linux"
    assert (files.dir / "planted").exists() != confined
    assert not confined or files.first_message.read_text() == "Do this.\n"


def test_a_run_launches_once(box, host):
    pid = host.start(program(box, "exec sleep 600")).pid
    with pytest.raises(LaunchError, match="launched before"):
        host.start(program(box, "exec sleep 600"))
    assert host.look("run_a") == Sighting("alive", pid)


def test_stops_that_race_starts_leave_nothing(box, host):
    def start(run_id):
        with suppress(LaunchError):
            host.start(program(box, "exec sleep 600", run_id))

    def stop(run_id, cue):
        wait_until(lambda: any((box.paths.runs / run_id / name).exists() for name in cue))
        assert host.stop(run_id, 60)

    cues = [["."], [shim.SPEC, shim.LOCK], [shim.LOCK], [shim.PROCESSES]] * 2
    with ThreadPoolExecutor(16) as pool:
        jobs = [pool.submit(stop, f"run_{n}", cue) for n, cue in enumerate(cues)]
        jobs += [pool.submit(start, f"run_{n}") for n in range(len(cues))]
    for job in jobs:
        job.result()
    assert_nothing_left(box)


@pytest.mark.parametrize("parent", ["stay", "leave"])
def test_stop_ends_a_stubborn_child_in_its_own_session_with_no_env(box, host, parent, confined):
    if parent == "leave" and sys.platform != "linux":
        pytest.skip("Only Linux can hold on to an orphan that has dropped its environment.")
    argv = ["env", "-i", f"HOME={box.home}", sys.executable, "-c", STUBBORN, parent]
    host.start(program(box, "", argv=argv))
    child = process_in(box, "child", confined)
    if parent == "leave":
        assert wait_gone(host).exit_status == 0
    assert host.stop("run_a", 0.2)
    assert not runs(child)
    assert_nothing_left(box)


def test_a_run_outlives_its_shim_and_is_still_stopped_whole(box, host, confined):
    script = "trap '' HUP; (sleep 600 & echo $! >orphan); echo >up; exec sleep 600"
    pid = host.start(program(box, script)).pid
    written(box.root / "up")
    orphan, watcher = process_in(box, "orphan", confined), psutil.Process(pid).parent()
    watcher.kill()
    wait_until(lambda: not runs(watcher))
    assert host.look("run_a") == Sighting("alive", pid)
    assert host.stop("run_a", 60)
    assert not runs(orphan)
    assert host.look("run_a") == Sighting("gone", pid, None)
    assert_nothing_left(box)


def test_stop_spares_other_runs_and_a_tmux_server_that_the_run_started(box, host, confined):
    other = host.start(program(box, "exec sleep 600", "run_b"))
    script = "tmux -L own new-session -d 'echo $$ >pane; exec sleep 600'; echo >up; exec sleep 600"
    host.start(program(box, script))
    written(box.root / "up")
    pane = process_in(box, "pane", confined)
    server = pane.parent()
    assert host.stop("run_a", 0.2 if confined else 60)
    # No person can have a shell in a server that is in the sandbox.
    wait_until(lambda: runs(pane) == runs(server) == (not confined))
    assert host.look("run_b") == Sighting("alive", other.pid)


def test_a_new_supervisor_adopts_runs_from_any_environment(box, mode, confined):
    code = (
        "import os, sys; from pdx.hosts.registry import hosts; from pdx.hosts.protocol import *;"
        "from pdx.system.paths import Paths; env = dict(os.environ);"
        "host = hosts(Paths.from_env(env), env)[sys.argv[1]];"
        "from pdx.sandbox import record; walls = record.read(host.paths.run_files('run_a'));"
        "argv = ['sh', '-c', 'echo up >&2; exec sleep 600'];"
        "host.start(Program('run_a', 'pdx--a', argv, '/', env, 999, confinement=walls))"
    )
    if confined:
        record.write(box.paths.run_files("run_a"), sandboxes.usual(box, box.root))
    box.run(sys.executable, "-c", code, mode)
    host = hosts(box.paths, {**box.env, "TMUX_TMPDIR": str(box.root)})[mode]
    assert host.look("run_a").liveness == "alive"
    wait_said(host, "up")
    assert host.stop("run_a", 60)
    assert host.look("run_a").exit_status == -15
    assert_nothing_left(box)


def test_a_reused_pid_is_neither_alive_nor_killed(box, host):
    bystander = host.start(program(box, "exec sleep 600", "run_b")).pid
    files = box.paths.run_files("run_a")
    files.dir.mkdir()
    (files.dir / shim.PROCESSES).write_text(f"{bystander} earlier-boot:1\n" * 2)
    assert host.look("run_a").liveness == "gone"
    assert host.stop("run_a", 0)
    assert runs(psutil.Process(bystander))


def test_unreadable_evidence_is_unknown(box, host):
    host.start(program(box, "exec sleep 600"))
    (box.paths.run_files("run_a").dir / shim.PROCESSES).write_text("torn")
    assert host.look("run_a") == Sighting("unknown")


def test_many_short_runs_leave_no_zombie_and_no_descriptor(box, host):
    def one(number):
        host.start(program(box, "true", f"run_{number}"))
        assert wait_gone(host, f"run_{number}").exit_status == 0
        assert host.stop(f"run_{number}", 60)

    # The first AFK run starts the fork server, which stays.
    one("first")
    children = set(psutil.Process().children(recursive=True))
    descriptors = len(os.listdir("/dev/fd"))
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(one, range(18)))
    wait_until(lambda: set(psutil.Process().children(recursive=True)) <= children)
    assert len(os.listdir("/dev/fd")) <= descriptors
    assert_nothing_left(box)
