from types import SimpleNamespace

import pytest

from pdx.domain.errors import ProcessError
from pdx.hosts.process.host import ProcessHost
from pdx.hosts.registry import find, hosts
from pdx.hosts.tmux.host import TmuxHost
from pdx.supervisor.box import Box


@pytest.mark.parametrize(
    ("recorded", "mode", "expected"),
    [("tmux", "afk", TmuxHost), (None, "afk", ProcessHost), (None, "hitl", TmuxHost)],
)
def test_the_recorded_host_outranks_the_mode(box, recorded, mode, expected):
    assert type(find(hosts(box.paths, box.env), recorded, mode)) is expected


def test_a_recorded_host_that_is_not_installed_is_named_and_not_replaced(box):
    with pytest.raises(ProcessError, match="no host 'far'"):
        find(hosts(box.paths, box.env), "far", "afk")


def test_the_modes_are_the_keys(box):
    every = hosts(box.paths, box.env)
    assert list(every) == ["afk", "hitl"]
    assert "afk" in every
    assert type(every.get("afk")) is ProcessHost


@pytest.mark.parametrize("recorded", [None, "process"])
def test_a_box_takes_a_plain_dict_of_hosts_by_mode(box, recorded):
    host = object()
    parts = Box(box.paths, None, {"afk": host}, {}, {}, {})
    launch = SimpleNamespace(host=recorded, run=SimpleNamespace(mode="afk"))
    assert parts.host_of(launch) is host
