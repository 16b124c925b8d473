import pytest

from pdx.client import runs_in_process


@pytest.mark.parametrize(
    ("line", "piped", "at_terminal"),
    [
        ("pdx open --detach", True, True),
        ("pdx --data-dir status close", True, True),
        ("pdx daemon --data-dir=x run", True, True),
        ("pdx status --watch", True, True),
        ("pithos events tail --follow", True, True),
        ("pdx backup /dev/fd/63", True, True),
        ("pithos", True, True),
        ("pdx run kill", False, True),
        ("pdx approve", False, True),
        ("pdx --data-dir open status --json", False, False),
        ("pdx add open", False, True),
        ("pdx search open", False, False),
        ("pdx search show", False, False),
        ("pdx daemon status", False, False),
        ("pithos init", False, False),
    ],
)
def test_which_commands_never_go_to_the_server(line, piped, at_terminal):
    tool, *args = line.split()
    assert runs_in_process(tool, args, at_terminal=False) is piped
    assert runs_in_process(tool, args, at_terminal=True) is at_terminal


def test_a_cold_command_leaves_the_store_as_one_file(box):
    box.run("pdx", "init")
    box.run("pdx", "add", "Anything")
    assert list(box.paths.data.glob("pithos.sqlite-*")) == []
