"""A command that is stuck in the warm server holds up neither other callers nor the supervisor."""

import subprocess

from tests.support import fagent
from tests.support.warm import WARM


def test_work_moves_while_a_warm_command_waits_on_its_stdin(box):
    fagent.install(box)
    box.open()
    box.wait(lambda: not box.run("pdx", "status", env=WARM, check=False).returncode, "warmth")
    argv = ["pdx", "add", "Stuck", "--stdin"]
    with subprocess.Popen(argv, env=box.env | WARM, stdin=subprocess.PIPE) as stuck:
        # More than a pipe holds, so the write returns only once the command is reading.
        stuck.stdin.write(b"x" * 1_000_000)
        stuck.stdin.flush()

        box.wait_for_task(box.add("Meanwhile"), "done")

        assert stuck.poll() is None
    assert stuck.returncode == 0
    titles = [row["title"] for row in box.sql("SELECT title FROM tasks ORDER BY seq")]
    assert titles == ["Meanwhile", "Stuck"]
