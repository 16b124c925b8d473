"""`pdx doctor` on a box that the original made."""

import json

from tests.support import original
from tests.support.cli import InProcess


def examine(box):
    return json.loads(InProcess(box).run("pdx", "doctor", "--json", check=False).stdout)["checks"]


def test_a_flag_that_a_launch_would_refuse_is_found_first(box):
    harness = {"kind": "claude", "argv": {"add": ["--settings", "~/mine.json"]}}
    box.write_config("agents.toml", {"agents": {"war": {"harness": harness}}})
    (found,) = [check for check in examine(box) if "--settings" in check["detail"]]
    assert (found["status"], "war" in found["detail"]) == ("fail", True)


def test_checking_and_previewing_leave_the_originals_database_alone(box):
    box.write_config("agents.toml", {"agents": {"war": {"harness": {"kind": "claude"}}}})
    original.build(box.paths.database, box.root, box.root / "link").close()
    before = box.paths.database.read_bytes()
    assert examine(box)
    InProcess(box).run("pandora-spawn", "preview", "--agent", "war")
    assert box.paths.database.read_bytes() == before
