"""The daemon that loads its code while `pdx open` is still checking."""

import psutil
import pytest

from pdx.daemon import opening
from pdx.hosts import box_processes
from pdx.supervisor import presence
from tests.support import fagent
from tests.support.box import BIN


def is_waiting(box, pid):
    """It opens the lock that holds it once it has loaded its code."""
    lock = str(box.paths.data / "daemon-session.lock")
    return lock in [file.path for file in psutil.Process(pid).open_files()]


def contents(folder):
    return {file.name: file.is_file() and file.read_bytes() for file in folder.iterdir()}


def test_it_touches_nothing_until_it_is_let_go(box):
    fagent.install(box)
    with opening.head_start(box.paths, [], box.env) as pid:
        box.wait(lambda: is_waiting(box, pid), "the daemon to load")
        assert not box.paths.database.exists()
        assert not box.paths.lock.exists()
        assert not list(box.paths.data.glob("*.sock"))
        assert box_processes.find(box.paths.data, but_for=pid).daemons == []
        assert [each.pid for each in box_processes.find(box.paths.data).daemons] == [pid]
    box.wait(box.paths.control_socket.exists, "the daemon to serve")
    assert presence.find(box.paths).pid == pid


def test_ctrl_c_takes_it_back_with_its_fork(box):
    def interrupted():
        with opening.head_start(box.paths, [], box.env) as pid:
            box.wait(lambda: is_waiting(box, pid), "the daemon to load")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()

    box.wait(lambda: not box.processes(), "every process to end")
    assert contents(box.paths.data) == {}


def test_a_first_open_that_is_refused_leaves_no_data_dir(box):
    tools = box.root / "tools"
    tools.mkdir()
    (tools / "tmux").symlink_to(box.run("sh", "-c", "command -v tmux").stdout.strip())
    env = {"PATH": f"{BIN}:{tools}", "PDX_DATA_DIR": box.root / "boxes" / "new"}

    assert "claude" in box.error("pdx", "open", env=env)["message"]

    assert not (box.root / "boxes").exists()
    box.wait(lambda: not box.processes(), "every process to end")


def test_a_broken_edit_is_refused_though_there_is_a_last_good_config(box):
    fagent.install(box)
    box.open()
    box.close()
    box.wait(lambda: not box.processes(), "every process to end")
    box.write_config("supervisor.toml", "[supervisor]\nmax_akf = 2\n")
    (box.paths.data / "daemon.stderr.log").write_text("Last words.\n")
    before = contents(box.paths.data)

    error = box.error("pdx", "open")

    assert "line 2" in error["message"]
    assert "max_afk" in error["message"]
    box.wait(lambda: not box.processes(), "every process to end")
    assert contents(box.paths.data) == before
