import os
from functools import partial

import anyio
import psutil
import pytest

from pdx.domain.errors import ProcessError
from pdx.system import bounded
from tests.support.waiting import wait_until


def run(folder, script, **options):
    given = {"seconds": 60, "cwd": str(folder), "env": {"PATH": os.defpath}, "limit": 100}
    return anyio.run(partial(bounded.run, ["sh", "-c", script], **given | options))


def test_stdin_need_not_be_read(tmp_path):
    assert run(tmp_path, "cat", stdin=b"in") == b"in"
    assert run(tmp_path, "echo out", stdin=b"x" * 1_000_000) == b"out\n"


@pytest.mark.parametrize(
    ("script", "says"),
    [("yes", "over 100 bytes"), ("echo no >&2; exit 3", "exited with 3. It said: no")],
)
def test_a_failure_names_its_cause(tmp_path, script, says):
    with pytest.raises(ProcessError, match=says):
        run(tmp_path, script)


def test_the_deadline_ends_its_children_too(tmp_path):
    with pytest.raises(ProcessError, match="did not finish"):
        run(tmp_path, "sleep 600 & sleep 600", seconds=0.3)
    wait_until(
        lambda: all(p.info["cwd"] != str(tmp_path.resolve()) for p in psutil.process_iter(["cwd"]))
    )
