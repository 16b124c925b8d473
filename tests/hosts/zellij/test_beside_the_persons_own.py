"""What the contract does not ask: the person's own Zellij, and what Zellij cannot take."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from pdx.domain.errors import LaunchError, NotFound, ProcessError
from pdx.hosts import box_processes, detached_daemon
from pdx.hosts.registry import hosts
from pdx.hosts.zellij import servers
from pdx.hosts.zellij.sessions import Zellij
from tests.support import zellij
from tests.support.hosts import program, runs, wait_gone, wait_said, written

pytestmark = pytest.mark.zellij

ATTACH = (
    "import os; from pdx.hosts.zellij.sessions import Zellij; from pdx.system.paths import Paths;"
    "Zellij(Paths.from_env(os.environ), {**os.environ, 'ZELLIJ_SOCKET_DIR': ''}).attach('run_a')"
)


@pytest.fixture
def host(box):
    zellij.install(box)
    return hosts(box.paths, {**box.env, "A_KEY": "secret"}).zellij


def start_theirs(box, name, *options):
    before = set(zellij.servers(box))
    layout = box.root / "theirs.kdl"
    up = box.root / f"{name}.up"
    layout.write_text(f'layout {{ pane command="sh" {{ args "-c" "echo >{up}; exec cat"; }}; }}')
    box.run("zellij", "attach", "-b", name, "options", "--default-layout", layout, *options)
    written(up)
    [server] = set(zellij.servers(box)) - before
    return server


def test_their_sessions_keep_their_names_and_their_lives(box, host):
    start_theirs(box, "pdx--pandora-2", "--serialization-interval", "1")
    box.wait(lambda: list(box.home.glob(".cache/zellij/*/session_info/*/session-layout.kdl")))
    box.run("zellij", "kill-session", "pdx--pandora-2")
    box.wait(lambda: not zellij.servers(box))
    first = start_theirs(box, "pdx--pandora")

    script = 'echo "$ZELLIJ_SESSION_NAME" >in; while read line; do echo "$line $(stty size)"; done'
    assert host.start(program(box, script, name="pdx--pandora")).name == "pdx--pandora-3"
    assert written(box.root / "in") == "pdx--pandora-3"
    [ours] = set(zellij.servers(box)) - {first}
    assert "A_KEY" not in ours.environ()

    # They rename ours, open a shell in it, and give its old name to one of their own.
    window = zellij.Window(box)
    window.enter(f'{sys.executable} -c "{ATTACH}"')
    window.wait_for("┌ pandora")
    window.enter("typed")
    window.wait_for("typed 36 198")
    box.run(
        "zellij", "-s", "pdx--pandora-3", "action", "new-pane", "--", "sh", "-c", "echo mine; cat"
    )
    window.wait_for("mine")
    box.run("zellij", "-s", "pdx--pandora-3", "action", "rename-session", "renamed")
    box.wait(lambda: "renamed" in zellij.sockets(box))
    second = start_theirs(box, "pdx--pandora-3")
    assert "choose renamed," in Zellij(box.paths, box.env).how_to_switch("run_a")

    assert host.stop("run_a", 60)
    window.wait_for("ready>")
    assert host.output("run_a") == "typed\ntyped 36 198"
    assert (runs(first), runs(second), runs(ours)) == (True, True, False)
    assert zellij.sessions(box) == ["pdx--pandora", "pdx--pandora-2", "pdx--pandora-3"]
    assert zellij.config_file(box).read_text() == zellij.NO_BARS
    with pytest.raises(NotFound, match="no Zellij session"):
        Zellij(box.paths, box.env).attach("run_a")


def test_a_killed_server_and_a_lost_data_dir_leave_nothing(box, host):
    long = f"pdx--greed__{'deep-' * 30}-0123abcd"
    name = host.start(program(box, "echo last words; exec sleep 600", name=long)).name
    assert (name[:12], name[-10:], zellij.sockets(box)) == ("pdx--greed__", "--0123abcd", [name])
    wait_said(host, "last words")
    zellij.servers(box)[0].kill()
    assert wait_gone(host).exit_status == -1
    assert host.stop("run_a", 60)
    assert (host.output("run_a"), zellij.sockets(box)) == ("last words", [])

    host.start(program(box, "exec sleep 600", "run_b"))
    # Stuck, so that it cannot end by itself.
    zellij.servers(box)[0].suspend()
    shutil.rmtree(box.paths.data)
    box_processes.end(box.paths.data, box_processes.find(box.paths.data), box.env, 60)
    assert zellij.sockets(box) == []
    box.wait(lambda: not box.processes())


def test_a_server_and_a_daemon_that_a_run_starts_are_spared(box, host):
    box.write_config("supervisor.toml", zellij.SETTING)
    daemon = (
        "import os; from pdx.hosts import daemon_session; from pdx.system.paths import Paths;"
        "daemon_session.start(Paths.from_env(os.environ), ['sleep', '600'], os.environ)"
    )
    script = f'zellij attach -b theirs && {sys.executable} -c "{daemon}" && echo >up; sleep 600'
    host.start(program(box, script))
    written(box.root / "up")
    assert host.stop("run_a", 60)
    assert zellij.sessions(box) == ["theirs"]
    assert detached_daemon.find(box.paths)


@pytest.mark.parametrize(
    ("env", "config", "said"),
    [
        ({"PATH": os.devnull}, "", "zellij is not on PATH.*remove that line to use tmux"),
        ({"ZELLIJ_SOCKET_DIR": "/tmp/" + "d" * 70}, "", "Set ZELLIJ_SOCKET_DIR to a shorter"),
        ({}, "theme {{{", "Failed to parse Zellij configuration.*config.kdl:1"),
    ],
)
def test_what_keeps_zellij_from_starting_is_named(box, env, config, said):
    zellij.install(box, config)
    with pytest.raises(ProcessError, match=said):
        hosts(box.paths, box.env | env).zellij.start(program(box, "touch ran"))
    assert not (box.root / "ran").exists()
    assert zellij.servers(box) == []


def test_a_stop_as_the_server_comes_up_does_not_leave_the_start_hanging(box, host):
    run_dir = box.paths.run_files("run_a").dir
    with ThreadPoolExecutor(1) as pool:
        starting = pool.submit(host.start, program(box, "exec cat"))
        # With no pause between looks, to meet the server before it listens.
        while not (starting.done() or servers.of_run(run_dir)):
            pass
        assert host.stop("run_a", 60)
    assert starting.exception() is None or isinstance(starting.exception(), LaunchError)
    assert not zellij.servers(box)
