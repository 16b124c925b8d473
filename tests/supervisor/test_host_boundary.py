"""The supervisor reaches a run's processes only through the protocol of hosts."""

import re
from pathlib import Path

import pytest

import pdx.supervisor

# `presence` is about the daemon's own process.
FILES = [f for f in Path(pdx.supervisor.__file__).parent.glob("*.py") if f.stem != "presence"]
SIDE_CHANNEL = re.compile(
    r"pdx\.hosts(?!\.protocol|\.registry| import registry\b)"
    r"|psutil|subprocess|os\.kill|shim|pid_file|\.pid\"|(files|launch)\.pid\b"
    r"|os\.(wait|pidfd|getpgid|getsid|setpgid|getpriority|setpriority)|from os import|/proc\b"
)


def test_the_supervisor_names_no_host_shim_or_pid_file_and_signals_nothing():
    found = [
        (file.name, hit[0]) for file in FILES for hit in SIDE_CHANNEL.finditer(file.read_text())
    ]
    assert FILES
    assert found == []


@pytest.mark.parametrize(
    "code",
    [
        "os.waitpid(seen.sighting.pid, 0)",
        "os.pidfd_open(pid)",
        "os.killpg(pid, 9)",
        "from os import waitpid",
        'Path(f"/proc/{pid}").exists()',
        'Path("/proc", str(pid))',
        "from pdx.hosts.tmux import host",
    ],
)
def test_each_way_round_a_host_is_caught(code):
    assert SIDE_CHANNEL.search(code)


def test_a_pid_may_be_passed_on_for_the_record():
    assert not SIDE_CHANNEL.search("Adopt(launch, seen.sighting.pid)")
