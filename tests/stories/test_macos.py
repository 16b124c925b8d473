"""What differs on a Mac, driven on any system. `env -i` stands for Apple's hidden environments."""

import fcntl
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from pdx.hosts.local import base
from pdx.hosts.registry import hosts
from pdx.store.connection import connect
from tests.support import fagent
from tests.support.cli import InProcess
from tests.support.fagent import do, on
from tests.support.hosts import process_in, program, runs, wait_gone, written

DAEMON = """
from pdx.hosts.local import base
base.ADOPTS_ORPHANS = False
from pdx.cli.main import run
run("pdx", ["daemon", "run"])
"""
ESCAPES = """
import os, subprocess, sys, time
quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
child = subprocess.Popen(["/bin/sleep", "600"], env={}, start_new_session=True, **quiet)
print(child.pid, file=open(sys.argv[1], "w"), flush=True)
while not os.path.exists(sys.argv[2]):
    time.sleep(0.05)
"""


@pytest.fixture
def hidden():
    """Processes that the box fixture cannot find, since they have no HOME."""
    found = []
    yield found
    for process in filter(runs, found):
        process.kill()


@pytest.mark.parametrize("mode", ["afk", "hitl"])
def test_an_orphan_with_a_hidden_environment_is_ended_with_its_run(box, hidden, mode, monkeypatch):
    monkeypatch.setattr(base, "ADOPTS_ORPHANS", False)
    host = hosts(box.paths, box.env)[mode]
    host.start(program(box, "trap '' HUP; env -i /bin/sleep 600 & echo $! > orphan"))
    orphan = process_in(box.root / "orphan")
    stranger = psutil.Popen(["/bin/sleep", "600"], env={}, start_new_session=True)
    hidden += [orphan, stranger]
    wait_gone(host)
    box.wait(lambda: orphan.name() == "sleep", "its environment to be hidden")

    assert host.stop("run_a", 60)

    assert (runs(orphan), runs(stranger)) == (False, True)


def test_while_an_agent_works_the_mac_stays_awake_and_what_it_starts_is_noted(box, hidden):
    tools, go = box.root / "tools", box.root / "go"
    tools.mkdir()
    (tools / "caffeinate").write_text(
        '#!/bin/sh\necho "$@" > "$HOME/flags"; echo $$ > "$HOME/awake"; exec sleep 600\n'
    )
    (tools / "caffeinate").chmod(0o700)
    box.env["PATH"] = f"{tools}:{box.env['PATH']}"
    escape = do("run", argv=[sys.executable, "-c", ESCAPES, box.root / "orphan", go])
    agents = fagent.install(box, on("triage", escape))
    box.run("pdx", "init")
    daemon = subprocess.Popen([sys.executable, "-c", DAEMON], env=box.env, start_new_session=True)
    agents.wait_for("idle", role="pandora")
    assert not (box.home / "awake").exists()

    task = box.add("Work")

    awake = process_in(box.home / "awake")
    assert written(box.home / "flags") == f"-i -w {daemon.pid}"
    hidden.append(orphan := process_in(box.root / "orphan"))
    noted = box.paths.run_files(agents.wait_for("claim")["run_id"]).dir / "descendants"
    box.wait(lambda: str(orphan.pid) in written(noted).split(), "the child to be noted")
    assert runs(awake)
    go.touch()
    box.wait_for_task(task, "done")
    box.wait(lambda: not runs(orphan), "the orphan to be ended")
    box.wait(lambda: not runs(awake), "sleep to be allowed")


def test_commits_and_backups_flush_the_drives_cache(box, monkeypatch):
    asked = []
    cli = InProcess(box)
    cli.run("pdx", "init")
    with closing(connect(box.paths.database)) as db:
        for pragma in ("fullfsync", "checkpoint_fullfsync"):
            assert db.execute(f"PRAGMA {pragma}").fetchone()[0] == 1
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: asked.append(command))

    cli.run("pdx", "backup", box.root / "backup.sqlite")

    assert 51 in asked
