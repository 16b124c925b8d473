import pytest

from tests.support.cli import InProcess


def test_an_event_waits_in_a_box_that_was_never_opened_and_a_key_counts_once(box):
    send = ("pdx", "intake", "Build failed", "--stdin", "--key", "42", "--json")
    first = InProcess(box).json(*send, stdin="Café\r\n".encode("utf-16"))
    assert InProcess(box).json(*send, stdin="Other") == first | {"enqueued": 0}
    [task] = box.sql("SELECT id, capability, status, body FROM tasks")
    assert [*task.values()] == [first["task_id"], "intake", "queued", "Café\n"]


@pytest.mark.parametrize(
    ("args", "says"),
    [
        ([], "one title"),
        ([" "], "The title is empty"),
        (["T", "--key", ""], "--key is empty"),
        (["T", "--body", "B", "--stdin"], "conflict"),
        (["--title", "T", "--body", "x" * 2**20], "limits.intake_bytes"),
    ],
)
def test_refusals(cli, box, args, says):
    assert says in cli.error("pdx", "intake", *args)["message"]
    assert box.sql("SELECT * FROM tasks") == []
