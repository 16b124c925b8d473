from types import SimpleNamespace

import pytest

from pdx.domain.errors import ProcessError
from pdx.hosts.registry import hosts


def launch(host, mode):
    return SimpleNamespace(host=host, run=SimpleNamespace(mode=mode))


@pytest.mark.parametrize(
    ("recorded", "mode", "expected"),
    [("tmux", "afk", "tmux"), (None, "afk", "process"), (None, "hitl", "tmux")],
)
def test_the_recorded_host_outranks_the_mode(box, recorded, mode, expected):
    every = hosts(box.paths, box.env)
    assert every.of(launch(recorded, mode)) is every[expected]


def test_a_recorded_host_that_is_not_installed_is_named_and_not_replaced(box):
    with pytest.raises(ProcessError, match="no host 'far'"):
        hosts(box.paths, box.env).of(launch("far", "afk"))
