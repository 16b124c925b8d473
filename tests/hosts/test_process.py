"""What only the AFK host does: logs."""

import errno
import os
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from pdx.hosts import shim
from pdx.hosts.process.host import ProcessHost
from pdx.hosts.shim.logs import CappedLog
from tests.support.hosts import program, runs, wait_gone, written
from tests.support.waiting import wait_until


@pytest.fixture
def host(box):
    return ProcessHost(box.paths, box.env)


def test_descriptors_stay_open_until_the_fork_server_has_them(box, host, monkeypatch):
    """macOS may flush one that its sender closes while it is in transit."""
    host.start(program(box, "exec sleep 600"))
    server = psutil.Process(host.look("run_a").pid).parent().parent()
    server.suspend()
    waiting, recv = threading.Event(), socket.socket.recv
    monkeypatch.setattr(socket.socket, "recv", lambda *args: waiting.set() or recv(*args))

    with ThreadPoolExecutor() as pool:
        started = pool.submit(host.start, program(box, "exec sleep 600", "run_b"))
        try:
            wait_until(waiting.is_set, what="the host to wait for an answer")
            ours = [file.path for file in psutil.Process().open_files()]
        finally:
            server.resume()

    assert str(box.paths.run_files("run_b").dir / shim.LOCK) in ours
    assert host.look("run_b").pid == started.result().pid


def test_logs_are_private_capped_and_keep_their_end(box, host):
    host.start(program(box, "seq 200000; cat; echo oops >&2", cap=10_000))
    assert wait_gone(host).exit_status == 0
    files = box.paths.run_files("run_a")
    numbers = [int(line) for line in files.stdout.read_text().splitlines()]
    assert 4000 < files.stdout.stat().st_size <= 10_000
    assert numbers[-500:] == list(range(199_501, 200_001))
    assert files.stderr.read_text() == "oops\n"
    assert files.stdout.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("lines_a_write", [1, 7, 60, 500])
def test_a_capped_log_is_the_end_of_the_output_from_a_line_start(tmp_path, lines_a_write):
    log = CappedLog(bytes(tmp_path / "log"), 1000)
    output = b""
    for first in range(0, 3000, lines_a_write):
        chunk = b"".join(b"line %d\n" % n for n in range(first, first + lines_a_write))
        log.write(chunk)
        output += chunk
        kept = (tmp_path / "log").read_bytes()
        assert min(len(output), 480) <= len(kept) <= 1000
        assert output.endswith(kept)
        assert kept.startswith(b"line ")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_neither_blocks_nor_kills_the_program(box, host):
    box.paths.runs.mkdir(parents=True)
    box.paths.run_files("run_a").stdout.symlink_to("/dev/full")
    host.start(program(box, "seq 200000 && exit 3"))
    assert wait_gone(host).exit_status == 3


def test_output_lost_to_a_full_disk_does_not_spoil_what_follows(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    log = CappedLog(bytes(tmp_path / "log"), 1 << 20)
    log.write(b'{"half":')
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", full)
        log.write(b"x" * 100_000 + b'\n{"kept":1}\n')
    log.write(b'{"next":2}\n')
    lines = (tmp_path / "log").read_text().splitlines()
    assert [lines[0], *lines[2:]] == ['{"half":', '{"kept":1}', '{"next":2}']


def test_an_orphan_that_floods_the_log_does_not_hide_the_exit(box, host):
    host.start(program(box, "yes & exit 5"))
    assert wait_gone(host).exit_status == 5
    assert host.stop("run_a", 60)


def test_the_program_inherits_no_descriptor_and_no_ignored_signal(box, host):
    code = "import os; print(len(os.listdir('/dev/fd')))"
    host.start(program(box, f'{sys.executable} -c "{code}" >fds; kill -PIPE $$'))
    assert wait_gone(host).exit_status == -13
    assert written(box.root / "fds") == "4"


def test_an_idle_shim_sleeps(box, host):
    watcher = psutil.Process(host.start(program(box, "exec sleep 600")).pid).parent()
    counts = []

    def stayed_asleep():
        counts.append(watcher.num_ctx_switches())
        return len(counts) >= 25 and len(set(counts[-25:])) == 1

    wait_until(stayed_asleep, timeout=30)


def test_runs_outlive_the_fork_server_and_the_next_launch_replaces_it(box, host):
    fork_server = psutil.Process(host.start(program(box, "exec sleep 600")).pid).parent().parent()
    assert fork_server.ppid() == os.getpid()
    fork_server.kill()
    wait_until(lambda: not runs(fork_server))
    host.start(program(box, "exit 4", "run_b"))
    assert wait_gone(host, "run_b").exit_status == 4
    assert host.look("run_a").liveness == "alive"
    assert host.stop("run_a", 60)


def test_the_fork_server_exits_when_its_host_is_dropped_and_the_run_stays(box):
    host = ProcessHost(box.paths, box.env)
    fork_server = psutil.Process(host.start(program(box, "exec sleep 600")).pid).parent().parent()
    del host
    wait_until(lambda: not runs(fork_server))
    assert ProcessHost(box.paths, box.env).look("run_a").liveness == "alive"


def test_a_program_whose_shim_is_killed_writes_on_into_its_logs(box, host):
    # More than a pipe holds, so something must be reading.
    script = "until [ -e go ]; do sleep 0.02; done; seq 30000 && echo fine >&2 && echo >survived"
    other = host.start(program(box, "exec sleep 600", "run_b")).pid
    watcher = psutil.Process(host.start(program(box, script)).pid).parent()
    fork_server = watcher.parent()
    watcher.kill()
    wait_until(lambda: not runs(watcher))
    (box.root / "go").touch()

    assert wait_gone(host).exit_status is None

    assert (box.root / "survived").exists()
    files = box.paths.run_files("run_a")
    wait_until(lambda: files.stdout.read_text().endswith("\n30000\n"))
    wait_until(lambda: files.stderr.read_text() == "fine\n")
    wait_until(lambda: fork_server.children() == [psutil.Process(other).parent()])


def test_the_fork_server_keeps_no_descriptor_of_a_run_that_has_ended(box, host):
    first = psutil.Process(host.start(program(box, "exec sleep 600")).pid).parent()
    fork_server = first.parent()
    later = psutil.Process(host.start(program(box, "exec sleep 600", "run_b")).pid).parent()
    # Nor does a shim keep those of the runs before it.
    wait_until(lambda: later.num_fds() == first.num_fds())
    assert host.stop("run_a", 60)
    assert host.stop("run_b", 60)
    # The standard streams, and its requests.
    wait_until(lambda: fork_server.num_fds() == 4 and not fork_server.children())
