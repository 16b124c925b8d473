"""A machine that is paused, and a clock that is corrected."""

import shutil
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.support import fagent
from tests.support.fagent import do, on, on_start

DEADLINE, DAY = 15, 86400
SHIFTED_SITE = Path(__file__).parents[2] / "support" / "faults" / "shifted_site.py"


@contextmanager
def paused(box):
    """Stop every process of the box, parents first, so that none sees its child stop."""
    stopped = []
    try:
        while fresh := [each for each in box.processes() if each not in stopped]:
            for process in sorted(fresh, key=lambda each: each.pid):
                stopped.append(process)
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
        yield
    finally:
        for process in reversed(stopped):
            with suppress(psutil.NoSuchProcess):
                process.resume()


def jumps(box):
    return box.paths.log.read_text().count("clock jumped")


def test_a_pause_longer_than_every_deadline_ends_nothing(box):
    go, repo = box.root / "go", box.repo()
    script = box.root / "hold.sh"
    script.write_text(f'touch "{box.root}/$1"\nuntil [ -e "{go}" ]; do sleep 0.1; done\necho ok\n')
    agents = fagent.install(
        box,
        on("execute", do("write", path="a.txt"), do("commit")),
        on_start(do("say", text="Starting"), do("wait", path=go), role="toil"),
    )
    check = {"check": ["sh", str(script), "checking"], "check_seconds": DEADLINE}
    settings = {"supervisor": {"claim_seconds": DEADLINE}, "landing": check}
    box.write_config("supervisor.toml", settings)
    box.open()
    land = box.json("pdx", "add", "Add a", "--to", "execute", "--in", repo, "--land", "--json")
    box.wait((box.root / "checking").exists, "the check")
    starting = box.add("Slow to claim")
    flags = ("--every", "1h", "--timeout", f"{DEADLINE}s")
    box.run("pdx", "monitor", "add", "slow", *flags, "--", "sh", script, "watching")
    agents.wait_for("say", role="toil")
    box.wait((box.root / "watching").exists, "the monitor")

    with paused(box):
        # The pause is the fault, so it is a length of time.
        time.sleep(DEADLINE + 1)

    box.wait(lambda: jumps(box), "a pass")
    go.touch()
    assert box.wait_for_task(starting, "done")["attempts"] == 1
    assert box.wait_for_task(land["land"]["id"], "done", "failed")["status"] == "done"
    box.wait(lambda: box.sql("SELECT 1 FROM monitors WHERE output LIKE 'ok%'"), "its output")
    assert box.sql("SELECT 1 FROM events WHERE type IN ('run.timed_out', 'monitor.failed')") == []
    assert box.alerts() == []


@pytest.fixture
def shift(box):
    (box.root / "site").mkdir()
    shutil.copy(SHIFTED_SITE, box.root / "site" / "sitecustomize.py")
    box.env["PYTHONPATH"] = str(box.root / "site")

    def to(seconds):
        (box.home / "draft").write_text(str(seconds))
        (box.home / "draft").replace(box.home / "clock-shift")

    to(0)
    return to


@pytest.mark.parametrize("seconds", [30 * DAY, -30 * DAY])
def test_a_corrected_clock_ends_no_run_and_silences_no_monitor(box, shift, seconds):
    go, looks = box.root / "go", box.root / "looks"
    agents = fagent.install(box, on("triage", do("wait", path=go)))
    box.write_config("supervisor.toml", {"budgets": {"run_seconds": 3600}})
    box.open()
    task = box.add("Held")
    agents.wait_for("claim")
    note = f"import time; print(time.time(), file=open({str(looks)!r}, 'a'))"
    (box.root / "note.py").write_text(note)
    box.run("pdx", "monitor", "add", "often", "--every", "1s", "--", sys.executable, "note.py")
    box.wait(lambda: box.sql("SELECT 1 FROM monitors WHERE output IS NOT NULL"), "its first run")

    shift(seconds)

    box.wait(lambda: jumps(box), "a pass")
    before = len(looks.read_text().split())
    box.wait(lambda: len(looks.read_text().split()) > before + 2, "more runs of the monitor")
    go.touch()
    assert box.wait_for_task(task, "done")["attempts"] == 1
    assert (len(agents.log("claim")), box.alerts()) == (1, [])
