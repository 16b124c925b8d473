"""What every host promises, with the sandbox and without. A new host joins `HOSTS`."""

import json
import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import psutil
import pytest

from pdx.domain.errors import LaunchError
from pdx.hosts import shim
from pdx.hosts.protocol import Sighting
from pdx.system import sockets
from tests.support.box import Box
from tests.support.hosts import cluster_node, runs, wait_gone, wait_said
from tests.support.hosts.cluster_ground import PodGround
from tests.support.hosts.grounds import Ground, RemoteGround, SshGround
from tests.support.hosts.nearby import Nearby
from tests.support.hosts.sshd import Sshd
from tests.support.waiting import wait_until
from tests.support.zellij.ground import ZellijGround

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


def entry(name, ground, mode, *marks, confined=False):
    # These take longest, so CI runs each test on half of them.
    halved = [pytest.mark.one_in(2)] if {"zellij", "sshd", "cluster"} & set(marks) else []
    marks = [*halved, *(getattr(pytest.mark, each) for each in (*marks, *["sandbox"] * confined))]
    make = partial(ground, mode=mode, confined=confined)
    return pytest.param(make, id=name + "+sandbox" * confined, marks=marks)


def both_ways(*given, confined=()):
    """`confined` has more marks for the second."""
    return [entry(*given), entry(*given, *confined, confined=True)]


HOSTS = [
    *both_ways("process", Ground, "afk"),
    *both_ways("tmux", Ground, "hitl"),
    *both_ways("zellij", ZellijGround, "hitl", "zellij", confined=["variant"]),
    *both_ways("ssh-headless", partial(SshGround, Sshd), "afk", "sshd"),
    *both_ways("ssh-interactive", partial(SshGround, Sshd), "hitl", "sshd", confined=["variant"]),
    # A pod has no terminal, and is its own sandbox.
    entry("kubernetes", PodGround, "afk", "cluster"),
]
# Their grounds have `cut` and `mend`.
REMOTE_HOSTS = [
    entry("nearby-interactive", partial(SshGround, Nearby), "hitl"),
    entry("ssh-headless", partial(SshGround, Sshd, silence_seconds=3), "afk", "sshd"),
    entry("kubernetes", partial(PodGround, silence_seconds=3), "afk", "cluster"),
]


@pytest.fixture(params=HOSTS)
def make(request):
    return partial(request.param, request=request)


@pytest.fixture
def ground(box, make, request):
    with make(box) as made:
        if reason := made.exempt.get(request.function.__name__):
            pytest.skip(reason)
        yield made


@pytest.fixture
def host(ground):
    return ground.host


def test_a_run_is_alive_until_it_is_stopped_politely(ground, host):
    started = ground.start("echo >up; exec sleep 600")
    ground.written("up")
    assert started.name == "pdx--run_a"
    assert host.look("run_a") == Sighting("alive", started.pid)
    assert ground.written(ground.files().pid) == str(started.pid)
    assert host.stop("run_a", 60)
    assert host.look("run_a") == Sighting("gone", started.pid, -15)
    assert host.stop("run_a", 60)
    ground.assert_nothing_left()


def test_a_run_that_is_stopped_has_its_say_and_its_own_status(ground, host):
    ground.start("trap 'echo tidied >&2; exit 3' TERM; echo >up; while :; do sleep 0.05; done")
    ground.written("up")
    assert host.stop("run_a", 60)
    assert host.look("run_a").exit_status == 3
    assert "tidied" in host.output("run_a")


def test_an_exit_rings_and_leaves_its_status_and_last_words(box, ground, host):
    pid = ground.start("until [ -e go ]; do sleep 0.05; done; echo no such model >&2; exit 7").pid
    with sockets.bind(box.paths.doorbell, socket.SOCK_DGRAM) as bell:
        bell.settimeout(90)
        ground.seen("go").touch()
        bell.recv(1)
        # A remote host rings for its start too, and that may come late.
        while isinstance(ground, RemoteGround) and host.look("run_a").liveness == "alive":
            bell.recv(1)
    assert host.look("run_a") == Sighting("gone", pid, 7)
    wait_said(host, "no such model")
    assert host.stop("run_a", 60)
    assert host.output("run_a").strip() == "no such model"
    ground.assert_nothing_left()


def test_any_path_and_any_size_of_arguments_and_environment_arrive_intact(tmp_path, make):
    box = Box(tmp_path, tmp_path / ("d" * 150) / "a b#{pid}$(x)'\n␞é;")
    words = ["p" * 65536, "-t", ";", "a;", "#{pane_id}", "$HOME", "", "\n\udcff"]
    code = "import json,os,sys; print(json.dumps([sys.argv[1:], dict(os.environ), os.getcwd()]),"
    code += "file=open('seen','w'))"
    try:
        with make(box, awkward="d" * 150 + "/a b#{pid}$(x)'␞é;") as ground:
            host = ground.host = ground.new_host(LC_ALL="C", ONLY_THE_HOST="1")
            ground.make_room()
            ground.seen(cwd := ground.cwd / "c #(x) \udcff;").mkdir()
            ground.hand_over()
            argv = [ground.python, "-c", code, *words]
            ground.start(argv=argv, cwd=cwd, env={"BIG": "e" * 32768})
            assert wait_gone(host).exit_status == 0
            seen_words, env, seen_cwd = json.loads(ground.written(cwd / "seen"))
            assert (seen_words, env["BIG"], seen_cwd) == (words, "e" * 32768, str(cwd))
            assert "ONLY_THE_HOST" not in env
            assert host.stop("run_a", 60)
            ground.assert_nothing_left()
    finally:
        box.destroy()


def test_a_launch_that_cannot_work_says_why_and_leaves_nothing(ground, host):
    causes = {
        "Cannot run no-such-harness: it is not on PATH": {"argv": ["no-such-harness"]},
        "Cannot run /dev/null: Permission denied": {"argv": ["/dev/null"]},
        "Cannot run sh: embedded null": {"argv": ["sh", "a\0b"]},
        "Cannot enter /no/such/dir: No such file": {"cwd": "/no/such/dir"},
    }
    for run_id, (cause, change) in zip(
        ("run_a", "run_b", "run_c", "run_d"), causes.items(), strict=True
    ):
        with pytest.raises(LaunchError, match=cause):
            ground.start("true", run_id, **change)
        assert host.look(run_id).liveness == "gone"
    ground.assert_nothing_left()


def test_a_run_that_never_started_is_gone_and_cannot_start_once_stopped(ground, host):
    assert host.look("run_a") == Sighting("gone")
    ground.make_room()
    ran = ground.seen("ran")
    assert host.look("run_a") == Sighting("gone")
    assert host.stop("run_a", 60)
    with pytest.raises(LaunchError, match="stopped"):
        ground.start("touch ran")
    assert not ran.exists()
    ground.assert_nothing_left()


def test_a_run_gets_its_input_and_if_confined_no_way_to_write_its_files(ground, host):
    ground.make_room()
    files = ground.files()
    ground.seen(files.dir).mkdir(parents=True, exist_ok=True)
    (message := ground.seen(files.first_message)).write_text("Do this.\n")
    ground.hand_over()
    script = f"cat >heard; ls /dev/fd >open; echo >>/dev/stdin; touch {files.dir}/planted"
    ground.start(script, stdin=files.first_message)
    wait_gone(host)
    assert ground.written("heard") == "Do this."
    # The last is the listing's own.
    assert ground.written("open").split() == ["0", "1", "2", "3"] or sys.platform != "linux"
    assert ground.seen(files.dir / "planted").exists() != ground.confined
    assert not ground.confined or message.read_text() == "Do this.\n"


def test_a_run_launches_once(ground, host):
    pid = ground.start("exec sleep 600").pid
    with pytest.raises(LaunchError, match="launched before"):
        ground.start("exec sleep 600")
    assert host.look("run_a") == Sighting("alive", pid)


def test_stops_that_race_starts_leave_nothing(ground, host):
    def start(run_id):
        with suppress(LaunchError):
            ground.start("exec sleep 600", run_id)

    def stop(run_id, cue):
        folder = ground.seen(ground.files(run_id).dir, run_id)
        wait_until(lambda: any((folder / name).exists() for name in cue))
        # A sandbox that is still being built is deaf to TERM, and takes the whole grace.
        assert host.stop(run_id, 1)

    cues = [["."], [shim.SPEC, shim.LOCK], [shim.LOCK], [shim.PROCESSES]] * 2
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(ground.make_room, [f"run_{n}" for n in range(len(cues))]))
        jobs = [pool.submit(stop, f"run_{n}", cue) for n, cue in enumerate(cues)]
        jobs += [pool.submit(start, f"run_{n}") for n in range(len(cues))]
    for job in jobs:
        job.result()
    ground.assert_nothing_left()


@pytest.mark.parametrize("parent", ["stay", "leave"])
def test_stop_ends_a_stubborn_child_in_its_own_session_with_no_env(ground, host, parent):
    if parent == "leave" and sys.platform != "linux":
        pytest.skip("Only Linux can hold on to an orphan that has dropped its environment.")
    ground.start(argv=["env", "-i", f"HOME={ground.home}", ground.python, "-c", STUBBORN, parent])
    child = ground.process_in("child")
    if parent == "leave":
        assert wait_gone(host).exit_status == 0
    assert host.stop("run_a", 0.2)
    assert not runs(child)
    ground.assert_nothing_left()


def test_a_run_outlives_its_shim_and_is_still_stopped_whole(ground, host):
    pid = ground.start("trap '' HUP; (sleep 600 & echo $! >orphan); echo >up; exec sleep 600").pid
    ground.written("up")
    orphan, watcher = ground.process_in("orphan"), ground.process(pid).parent()
    watcher.kill()
    wait_until(lambda: not runs(watcher))
    assert host.look("run_a") == Sighting("alive", pid)
    assert host.stop("run_a", 60)
    assert not runs(orphan)
    assert host.look("run_a") == Sighting("gone", pid, None)
    ground.assert_nothing_left()


def test_stop_spares_other_runs_and_a_tmux_server_that_the_run_started(ground, host):
    other = ground.start("exec sleep 600", "run_b")
    ground.start("tmux -L own new -d 'echo $$ >pane; exec sleep 600'; echo >up; exec sleep 600")
    ground.written("up")
    pane = ground.process_in("pane")
    server = pane.parent()
    assert host.stop("run_a", 0.2 if ground.confined else 60)
    # No person can have a shell in a server that is in the sandbox.
    wait_until(lambda: runs(pane) == runs(server) == (not ground.confined))
    assert host.look("run_b") == Sighting("alive", other.pid)


def test_a_new_supervisor_adopts_runs_from_any_environment(box, ground):
    ground.start_from_another_process("echo up >&2; exec sleep 600")
    host = ground.host = ground.new_host(TMUX_TMPDIR=str(box.root))
    ground.expect("alive")
    wait_said(host, "up")
    assert host.stop("run_a", 60)
    assert host.look("run_a").exit_status == -15
    ground.assert_nothing_left()


def test_a_reused_pid_is_neither_alive_nor_killed(ground, host):
    ground.start("true")
    wait_gone(host)
    pid = ground.start("exec sleep 600", "run_b").pid
    bystander, folder = ground.process(pid, "run_b"), ground.seen(ground.files().dir)
    wait_until(lambda: "alone" in (folder / shim.EXIT).read_text())
    (folder / shim.PROCESSES).write_text(f"{pid} earlier-boot:1\n" * 2)
    (folder / shim.EXIT).unlink()
    wait_until(lambda: host.look("run_a").exit_status is None)
    ground.expect("gone")
    assert host.stop("run_a", 0)
    assert runs(bystander)


def test_unreadable_evidence_is_unknown(ground, host):
    ground.start("exec sleep 600")
    ground.seen(ground.files().dir / shim.PROCESSES).write_text("torn")
    assert ground.expect("unknown") == Sighting("unknown")


def test_many_short_runs_leave_no_zombie_and_no_descriptor(ground, host):
    def one(number):
        ground.start("true", f"run_{number}")
        assert wait_gone(host, f"run_{number}").exit_status == 0
        assert host.stop(f"run_{number}", 60)
        ground.clear(f"run_{number}")

    def descendants():
        found = set(psutil.Process().children(recursive=True))
        # This worker may have started the cluster, whose relays fork for each connection.
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if cluster_node.__name__ in child.cmdline():
                    found -= set(child.children(recursive=True))
        return found

    # The first run starts what stays: the fork server, or the stream.
    one("first")
    children = descendants()
    descriptors = len(os.listdir("/dev/fd"))
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(one, range(ground.many)))
    wait_until(lambda: descendants() <= children, state=lambda: descendants() - children)
    ground.settles(lambda: len(os.listdir("/dev/fd")) <= descriptors)
    ground.assert_nothing_left()


@pytest.mark.parametrize("make", REMOTE_HOSTS, indirect=True)
def test_a_cut_link_makes_a_run_unknown_and_kills_nothing(ground, host):
    script = "echo >up; until [ -e go ]; do sleep 0.05; done; echo meanwhile >&2; echo >did"
    pid = ground.start(f"{script}; exec sleep 600").pid
    ground.start("until [ -e go ]; do sleep 0.05; done; exit 7", "run_b")
    ground.written("up")
    process = ground.process(pid)

    ground.cut()
    ground.expect("unknown")
    ground.expect("unknown", "run_b")
    for run_id in ("run_a", "run_b"):
        ground.seen("go", run_id).touch()
    ground.written("did")
    assert not host.stop("run_a", 0)
    assert host.look("run_a") == host.look("run_b") == Sighting("unknown")

    ground.mend()
    assert ground.expect("alive") == Sighting("alive", pid)
    assert runs(process)
    assert wait_gone(host, "run_b").exit_status == 7
    wait_said(host, "meanwhile")
    assert host.stop("run_a", 60)
    assert host.stop("run_b", 60)
    assert host.look("run_a") == Sighting("gone", pid, -15)
    ground.assert_nothing_left()
