"""The intake and control sockets of an open box."""

import json
import stat

import pytest

from pdx.system.sockets import connect
from tests.support import fagent
from tests.support.box import Box
from tests.support.fagent import do, on


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    shared = Box(tmp_path_factory.mktemp("sockets"))
    fagent.install(shared, on("triage", do("hang")))
    shared.write_config("supervisor.toml", {"limits": {"intake_seconds": 600}})
    shared.open("--max-afk", "3")
    yield shared
    shared.destroy()


def send(path, *pieces):
    with connect(path, 60) as sender:
        for piece in pieces:
            sender.sendall(piece)
        return json.loads(sender.makefile().readline())


def control(box, **request):
    return send(box.paths.control_socket, json.dumps(request).encode())


def test_a_stalled_sender_holds_up_no_one(box):
    with connect(box.paths.intake_socket, 60) as stalled:
        stalled.sendall(b'{"title": "slow"')
        reply = send(box.paths.intake_socket, b'{\n  "title": "Quick",', b' "body": "b"\n}')
        assert box.task(reply["data"]["task_id"])["title"] == "Quick"
        stalled.sendall(b', "body": "but sure"}')
        assert json.loads(stalled.makefile().readline())["ok"]


def test_a_repeated_key_returns_the_first_task(box):
    first, again = (box.intake(title, key="build-7")["data"] for title in ("One", "Two"))
    assert (first["enqueued"], again["enqueued"]) == (1, 0)
    assert again["task_id"] == first["task_id"]


@pytest.mark.parametrize(
    ("event", "says"),
    [
        (b'{"title": "t"}', '"body"'),
        (b'{"title": " ", "body": "b"}', '"title"'),
        (b'{"title": 1, "body": "b"}', '"title"'),
        (b'{"title": "t", "body": "b", "key": []}', '"key"'),
        (b"nonsense", "JSON object"),
        (b'{"title": "t", "body": "' + b"x" * 3_000_000, "1,048,576 bytes"),
    ],
    ids=range(6),
)
def test_a_bad_event_gets_an_error_and_stores_nothing(box, event, says):
    before = box.sql("SELECT count(*) FROM tasks")
    reply = send(box.paths.intake_socket, event)
    assert not reply["ok"]
    assert reply["error"].startswith("IPC_ERROR: ")
    assert says in reply["error"]
    assert box.sql("SELECT count(*) FROM tasks") == before


def test_the_data_dir_and_its_sockets_are_private(box):
    for path in (box.paths.data, box.paths.database, *box.paths.data.glob("*.sock")):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_the_control_socket_reports_and_kills(box):
    task = box.add("Hangs")
    box.wait_for_task(task, "claimed", "running")
    assert control(box, kind="ping")["ok"]
    status = control(box, kind="status")["data"]
    assert (status["daemon"]["running"], status["caps"]["max_afk"]) == (True, 3)
    assert {"pandora", "toil"} <= {entry["agent"] for entry in status["registry"]["entries"]}
    assert "IPC_ERROR" in control(box, kind="kill", task=task)["error"]
    assert "IPC_ERROR" in control(box, kind="dance")["error"]

    assert control(box, kind="kill", task=task, reason="enough")["ok"]

    assert box.task(task)["status"] == "failed"
