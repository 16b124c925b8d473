"""The supervisor reaches a run's processes only through the protocol of hosts."""

import re
from pathlib import Path

import pdx.supervisor

# `presence` is about the daemon's own process.
FILES = [f for f in Path(pdx.supervisor.__file__).parent.glob("*.py") if f.stem != "presence"]
SIDE_CHANNEL = re.compile(
    r"pdx\.hosts(?!\.protocol|\.registry| import registry\b)"
    r"|psutil|subprocess|os\.kill|shim|pid_file|\.pid\"|(files|launch)\.pid\b"
)


def test_the_supervisor_names_no_host_shim_or_pid_file_and_signals_nothing():
    found = [
        (file.name, hit[0]) for file in FILES for hit in SIDE_CHANNEL.finditer(file.read_text())
    ]
    assert FILES
    assert found == []
