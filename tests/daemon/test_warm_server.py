"""The warm server that the daemon keeps, which on Linux is at first its fork."""

import subprocess

import psutil
import pytest

from pdx.hosts import box_processes
from pdx.supervisor import presence
from tests.support import fagent
from tests.support.hosts import runs
from tests.support.warm import WARM


def warm_server(box):
    box.wait(lambda: not box.run("pdx", "status", env=WARM, check=False).returncode, "warmth")
    daemon = psutil.Process(presence.find(box.paths).pid)
    (server,) = [each for each in daemon.children() if "pdx.cli.warm" in each.cmdline()]
    return daemon, server


@pytest.fixture
def opened(box):
    fagent.install(box)
    box.open()
    return warm_server(box)


def test_it_is_not_taken_for_a_daemon_and_keeps_nothing_of_the_daemons(box, opened):
    daemon, server = opened
    assert box_processes.find(box.paths.data).daemons == [daemon]
    assert {file.path for file in server.open_files()} <= {f"{box.paths.data}/daemon.stderr.log"}
    assert server.num_threads() == 1

    daemon.kill()

    box.wait(lambda: not runs(server), "the server to leave")
    assert presence.find(box.paths) is None


def test_one_that_is_killed_is_reaped_and_replaced(box, opened):
    _, first = opened
    first.kill()
    box.wait(lambda: not first.is_running(), "the daemon to reap it")
    assert warm_server(box)[1] != first


def test_a_daemon_that_was_started_with_a_secret_forks_no_copy_of_it(box):
    fagent.install(box)
    env = box.env | {"PDX_DISCORD_TOKEN": "a-dummy-token"}
    with subprocess.Popen(["pdx", "daemon", "run"], env=env, cwd=box.root) as daemon:
        try:
            _, server = warm_server(box)
            # A fork would have this name, even once the value had been written over.
            assert "PDX_DISCORD_TOKEN" not in server.environ()
        finally:
            daemon.terminate()
