"""Real commands give the same bytes and exit code, warm and cold."""

import json
import os
import pty
import signal
import subprocess
import sys
import termios
from contextlib import suppress

import psutil
import pytest

from pdx.config.harnesses import declared
from tests.support.box import BIN, Box
from tests.support.waiting import wait_until
from tests.support.warm import COLD, WARM, warm_server

ENQUEUE = ["pithos", "task", "enqueue", "--run", "run_p", "--scope", "global"]
ENQUEUE += ["--capability", "triage", "--chain", "none", "--stdin", "--title"]


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    scratch = Box(tmp_path_factory.mktemp("warm"))
    try:
        with warm_server(scratch):
            scratch.run("pithos", "init", env=WARM)
            run = "--run run_p --agent pandora --mode hitl --scope global --cwd / --session-id s"
            harness = "--harness-kind claude --session-log-path /log"
            scratch.run("pithos", "run", "upsert", *run.split(), *harness.split(), env=WARM)
            yield scratch
    finally:
        scratch.destroy()


def both(box, *argv, env=None, **options):
    warm, cold = (
        box.run(*argv, env=mode | (env or {}), check=False, **options) for mode in (WARM, COLD)
    )
    assert (warm.returncode, warm.stdout, warm.stderr) == (
        cold.returncode,
        cold.stdout,
        cold.stderr,
    )
    return warm


def on_terminal(box, columns, *argv, env):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(argv, env=box.env | env, **streams) as command:
        os.close(theirs)
        seen = b""
        # The end comes only once the worker, too, has let go of the terminal.
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                seen += chunk
    os.close(ours)
    return command.returncode, seen


@pytest.mark.parametrize(
    ("argv", "code"),
    [
        (["pithos", "scope", "list"], 0),
        (["pithos", "task", "inspect", "task_é"], 3),
        (["pithos", "task", "inspect", "task_\udcff"], 2),
        (["pithos", "scope", "list", "--nope"], 2),
        (["pdx", "nonsense"], 2),
        (["sh", "-c", "pithos scope list >/dev/full"], 1),
    ],
)
def test_answers_and_refusals(box, argv, code):
    assert both(box, *argv, env={"LANG": None, "LC_ALL": "C"}).returncode == code


def test_stdin(box):
    body = "é ☃\n" * 100_000
    task = box.json(*ENQUEUE, "Large", stdin=body.encode("utf-16"), env=WARM)["task"]["id"]
    assert box.task(task)["body"].strip() == body.strip()
    assert both(box, "pithos", "task", "inspect", task, "--json").returncode == 0
    assert "not UTF-8" in both(box, *ENQUEUE, "Bad", stdin=b"caf\xe9 au lait").stderr


def test_relative_paths(box):
    (box.home / "repo").mkdir()
    upsert = ["pithos", "scope", "upsert", "--kind", "repo", "--path", "repo"]
    scope = json.loads(both(box, *upsert, cwd=box.home).stdout)["scope"]
    assert scope["id"] == f"repo:{box.home}/repo"


def test_colour_and_width_follow_the_callers_terminal(box):
    task = box.json(*ENQUEUE, "Coloured", stdin="Body.", env=WARM)["task"]["id"]
    inspect, usage = ("pithos", "task", "inspect", task), ("pithos", "task", "enqueue", "--help")
    coloured = on_terminal(box, 80, *inspect, env=WARM)
    assert b"\x1b[" in coloured[1]
    assert coloured == on_terminal(box, 80, *inspect, env=COLD)
    assert "\x1b[" not in box.run(*inspect, env=WARM).stdout
    narrow = on_terminal(box, 55, *usage, env=WARM)
    assert narrow == on_terminal(box, 55, *usage, env=COLD)
    assert narrow != on_terminal(box, 120, *usage, env=WARM)


@pytest.mark.parametrize("mode", [WARM, COLD], ids=["warm", "cold"])
def test_ctrl_c(box, mode):
    # A test runner in the background may ignore SIGINT, and pass that on.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*ENQUEUE, "Interrupted"], env=box.env | mode, **pipes) as command:
        signal.signal(signal.SIGINT, before)
        # More than a pipe holds, so the command is reading by the time this returns.
        command.stdin.write(b"x" * 1_000_000)
        command.stdin.flush()
        # Python would put off a signal that lands between two reads.
        wait_until(lambda: all(p.status() == psutil.STATUS_SLEEPING for p in box.processes()))
        command.send_signal(signal.SIGINT)
        command.wait()
        assert (command.returncode, command.stdout.read(), command.stderr.read()) == (130, b"", b"")
    assert box.sql("SELECT id FROM tasks WHERE title = 'Interrupted'") == []


def test_the_warm_path_imports_only_what_is_built_in(box):
    def imported(*argv):
        report = box.run(sys.executable, "-X", "importtime", *argv, env=WARM).stderr
        return {line.rpartition("|")[2].strip() for line in report.splitlines()}

    extra = imported(BIN / "pithos", "scope", "list") - imported("-c", "pass")
    assert {name for name in extra if not name.startswith("pdx")} <= {"_socket", "re"}


def test_the_server_is_safe_to_fork_and_holds_nothing_heavy(box):
    code = (
        "import gc, json, sqlite3, sys, threading; from pdx.cli.warm.preload import preload;"
        "preload(); gc.unfreeze();"
        "stores = sum(type(thing) is sqlite3.Connection for thing in gc.get_objects());"
        "print(json.dumps([threading.active_count(), stores, list(sys.modules)]))"
    )
    # It loads the adapter of each harness that is installed.
    for each in declared().values():
        (box.root / (each.program or "none")).touch(0o700)
    box.env["PATH"] += f":{box.root}"
    threads, stores, modules = box.json(sys.executable, "-c", code)
    assert (threads, stores) == (1, 0)
    assert {"pdx.store.claims", "pdx.cli.pithos.task.claim", "pdx.config.load"} <= set(modules)
    assert {"pdx.harness.claude.adapter", "pdx.harness.codex.adapter"} <= set(modules)
    assert not {"acp", "asyncio", "sqlalchemy", "starlette", "discord", "mcp", "apprise"} & set(
        modules
    )
    optional = ("pdx.sandbox", "pdx.harness.homes", "pdx.forges", "pdx.store.link_calls")
    assert [name for name in modules if name.startswith(optional)] == []
