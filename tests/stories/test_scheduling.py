"""Schedules, monitors and watchers under a real daemon."""

import json
import os
import signal
import sys

from tests.support import fagent
from tests.support.fagent import do, on
from tests.support.store import fresh_store


def lines(file):
    return file.read_text().split("\n")[:-1] if file.exists() else []


def test_a_schedule_fires_and_a_monitor_fires_only_on_change(box):
    agents = fagent.install(box, on("triage", do("complete")), on("intake", do("complete")))
    state, runs = box.root / "state", box.root / "runs"
    state.write_text("green\n")
    box.open()
    box.run("pdx", "schedule", "add", "tidy", "--every", "1s", "--title", "Tidy up")
    box.run("pdx", "monitor", "add", "ci", "--every", "1s", "--", "cat state; echo >> runs")
    agents.wait_for("complete", role="toil", count=2)
    box.run("pdx", "schedule", "remove", "tidy")

    def events_after_more_runs():
        wanted = len(lines(runs)) + 3
        box.wait(lambda: len(lines(runs)) >= wanted, "the monitor to run")
        return box.sql("SELECT body FROM tasks WHERE capability = 'intake'")

    assert events_after_more_runs() == []
    (box.root / "next").write_text("red\n")
    (box.root / "next").replace(state)
    [event] = events_after_more_runs()
    assert "-green\n    +red" in event["body"]
    agents.wait_for("complete", role="envy")


def test_hooks_hear_each_event_once_and_change_nothing(box):
    fagent.install(box, on("design", do("hold")))
    heard, marker = box.root / "heard.jsonl", box.root / "marker"
    opaque = box.root / "opaque"
    opaque.write_text('#!/bin/sh\n"$(cat "$0.name")" intake Again\n')
    opaque.chmod(0o700)
    opaque.with_suffix(".name").write_text("pdx")

    def titles():
        return [box.task(json.loads(line)["task_id"])["title"] for line in lines(heard)]

    def failed(words):
        log = (json.loads(line) for line in lines(box.paths.log))
        return any(r["msg"] == "hook failed" and words in r["data"]["error"] for r in log)

    box.add("before the hook", "--to", "design")
    box.open()
    commands = [["tee", "-a", str(heard)], ["touch", str(marker)], [str(opaque)], ["sleep", "600"]]
    watch = [{"on": ["task.cr*"], "argv": argv, "seconds": 600} for argv in commands]
    watch += [{"on": ["task.created"], "argv": ["sleep", "600"], "seconds": 0.1}]
    gate = {"rules": [{"decision": "deny", "command": "touch *"}]}
    box.write_config("supervisor.toml", {"hooks": {"watch": watch}, "gate": gate})
    box.add("first", "--to", "design")
    for words in ("The gate denies", "did not finish within 0.1 s", "may read the box, but not"):
        box.wait(lambda words=words: failed(words), words)
    first = "SELECT seq FROM events WHERE type = 'task.created' ORDER BY seq DESC LIMIT 1"
    moved = f"SELECT 1 FROM hook_cursors WHERE seq = ({first})"
    box.wait(lambda: len(box.sql(moved)) == 4, "all but the slow hook to finish")

    os.kill(box.json("pdx", "open", "--json")["daemon_pid"], signal.SIGKILL)
    box.add("while down", "--to", "design")
    box.open()
    box.wait(lambda: len(lines(heard)) >= 2, "the hook to catch up")
    assert titles() == ["first", "while down"]
    assert not marker.exists()
    assert box.sql("SELECT id FROM tasks WHERE capability = 'intake'") == []


def test_with_nothing_set_there_is_no_timer_and_no_heavy_import(box):
    fresh_store(box.paths.data)
    code = """
import os, sys
from pdx.daemon import hooks, timed
from pdx.supervisor.box import Box
from pdx.system.paths import Paths
box = Box.at(Paths.from_env(os.environ), os.environ)
print(timed._look(box), hooks._configured(box), {"cronsim", "tree_sitter"} & set(sys.modules))
"""
    assert box.run(sys.executable, "-c", code).stdout == "([], None) {} set()\n"
