"""Feeds a box with work on some threads and kills its parts on another."""

import json
import sys
import threading
import time
from collections import Counter
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from statistics import fmean

from pdx.supervisor import presence
from tests.soak import checks, schedule, victims
from tests.support import fagent, sandboxes
from tests.support.fagent import do, on
from tests.support.waiting import wait_until

AGENTS = 8
# One feeder would not keep the agents busy.
_FEEDERS = 4
# How far the feeders may run ahead of the agents, and of the faults.
_BACKLOG, _LEAD = 32, 16
_UNFINISHED = "SELECT count(*) n FROM tasks WHERE status != 'done'"
_HELD = "SELECT 1 FROM tasks WHERE status IN ('claimed', 'running')"
_MOVING = f"{_HELD} OR (status = 'queued' AND blockers = 0) LIMIT 1"


@dataclass(frozen=True)
class Report:
    figures: dict[str, object]
    checks: dict[str, list[str]]

    @property
    def complaints(self):
        return [complaint for found in self.checks.values() for complaint in found]


class Soak:
    def __init__(self, box, *, tasks, faults, seed, seconds, sandbox=False):
        self.box = box
        self.sandbox = sandbox
        self.jobs = schedule.jobs(seed, tasks)
        self.faults = schedule.faults(seed, faults, len(self.jobs))
        self.began = time.monotonic()
        self.deadline = self.began + seconds
        self.acknowledged = []
        self.struck = Counter()
        self.held_at_kills = []
        self.resumes = 0
        self.abandoned = threading.Event()

    def run(self):
        self._set_up()
        self.box.open()
        stopped = []
        try:
            shares = [self.jobs[first::_FEEDERS] for first in range(_FEEDERS)]
            self._together(self._strike, *(partial(self._feed, share) for share in shares))
            self._until(lambda: not self.box.sql(_MOVING), "the queue to drain")
        except AssertionError as error:
            stopped.append(str(error))
        self.box.close()
        with suppress(AssertionError):
            wait_until(lambda: not self.box.processes(), timeout=30)
        self.acknowledged += [entry["task"] for entry in checks.notes(self.box, "queued")]
        found = {"the soak ran to its end": stopped, **checks.all_of(self.box, self.acknowledged)}
        if self.sandbox:
            found |= checks.of_the_sandbox(self.box, self.repos)
        return Report(self._figures(), found)

    def _set_up(self):
        box = self.box
        checks.notes_dir(box).mkdir()
        self.repos = [box.repo(name) for name in ("one", "two")]
        argv = [sys.executable, "-IS", str(victims.AGENT), str(checks.notes_dir(box))]
        caps = {"envy": AGENTS, "toil": AGENTS, "war": 2, "greed": 2}
        harness = {"kind": "command", "argv": argv}
        roles = {role: {"harness": harness, "max_per_scope": cap} for role, cap in caps.items()}
        box.write_config("agents.toml", {"agents": roles})
        fagent.install(box, on("escalate", do("replay")), roles=["pandora"])
        settings = {"max_afk": AGENTS, "backoff_seconds": 0.05, "interval_seconds": 1}
        box.write_config("supervisor.toml", {"supervisor": settings})
        if self.sandbox:
            sandboxes.enable(box, read=[victims.AGENT], write=[checks.notes_dir(box)])

    def _together(self, *parts):
        with ThreadPoolExecutor(len(parts)) as pool:
            futures = [pool.submit(part) for part in parts]
            try:
                finished = wait(futures, return_when=FIRST_EXCEPTION).done
            finally:
                self.abandoned.set()
        self.abandoned.clear()
        for future in finished:
            future.result()

    def _until(self, condition, what):
        def met():
            assert not self.abandoned.is_set()
            return condition() or self._resume_if_stopped()

        left = self.deadline - time.monotonic()
        assert left > 0, f"Out of time before {what}."
        return wait_until(met, timeout=left, what=what)

    def _resume_if_stopped(self):
        """Enough kills in a row look like a broken harness. Do as its alert says."""
        if self.box.sql("SELECT 1 FROM pauses WHERE until IS NULL"):
            self.resumes += not self.box.run("pdx", "resume", check=False).returncode

    def _feed(self, jobs):
        for job in jobs:
            self._until(self._wants_more, "room in the queue")
            self.acknowledged.append(self._until(partial(self._offer, job), job.title))

    def _wants_more(self):
        waiting = self.faults[self.struck.total() :]
        if waiting and waiting[0].after_jobs + _LEAD < len(self.acknowledged):
            return False
        return self.box.sql(_UNFINISHED)[0]["n"] < _BACKLOG

    def _offer(self, job):
        """The task's id, or None if a fault kept the box from acknowledging it."""
        if job.kind == "intake":
            with suppress(OSError, ValueError):
                return self.box.intake(job.title, key=job.title).get("data", {}).get("task_id")
            return None
        flags = {
            "execute": ["--to", "execute", "--in", self.repos[len(self.acknowledged) % 2]],
            "design": ["--to", "design"],
            "after": [word for task in self.acknowledged[-1:] for word in ("--after", task)],
        }.get(job.kind, [])
        added = self.box.run("pdx", "add", job.title, *flags, "--json", check=False)
        assert added.returncode <= 0 or "stopped partway" in added.stderr, added.stderr
        return None if added.returncode else json.loads(added.stdout)["task"]["id"]

    def _strike(self):
        for fault in self.faults:
            self._suffer(fault)
            self.struck[fault.victim] += 1

    def _suffer(self, fault):
        box = self.box
        self._until(lambda: len(self.acknowledged) >= fault.after_jobs, "a fault's moment")
        time.sleep(fault.delay)
        self._until(lambda: self._kill(fault), f"{fault.victim} to kill")
        if fault.victim in ("daemon", "tmux", "everything"):
            self._until(lambda: not presence.find(box.paths), "the daemon to go")
            time.sleep(fault.outage)
            box.open()

    def _kill(self, fault):
        """Only while there is work in hand, since an idle box has nothing to lose."""
        held = len(self.box.sql(_HELD))
        if held and victims.kill(victims.find(self.box, fault)):
            self.held_at_kills.append(held)
            return True
        if not self.box.sql(_MOVING):
            # The agents have outrun the faults, and only work brings one back.
            self.box.add("work 0.6 bait")
        return False

    def _figures(self):
        box = self.box

        def tally(query):
            return dict(Counter(next(iter(row.values())) for row in box.sql(query)).most_common())

        headless = box.sql(
            """SELECT l.launched_at, l.ended_at FROM launches l JOIN runs r ON r.id = l.run_id
               WHERE r.mode = 'afk' AND l.ended_at"""
        )
        edges = [(row["launched_at"], 1) for row in headless]
        edges += [(row["ended_at"], -1) for row in headless]
        status = {row["id"]: row["status"] for row in box.sql("SELECT id, status FROM tasks")}
        return {
            "seconds": round(time.monotonic() - self.began),
            "acknowledged tasks": len(self.acknowledged),
            "their endings": dict(Counter(status.get(task) for task in self.acknowledged)),
            "kills": self.struck.total(),
            "killed": dict(self.struck.most_common()),
            "tasks in hand at a kill, on average": round(fmean(self.held_at_kills or [0]), 1),
            "runs": tally("SELECT r.mode FROM launches l JOIN runs r ON r.id = l.run_id"),
            "most AFK runs at once": max(accumulate(step for _, step in sorted(edges)), default=0),
            "requeues": len(box.sql("SELECT 1 FROM events WHERE type = 'task.reclaimed'")),
            "alerts": tally("SELECT kind FROM repair_alerts"),
            **self._of_the_sandbox(),
            "times that pdx resume was needed": self.resumes,
        }

    def _of_the_sandbox(self):
        if not self.sandbox:
            return {}
        finishers = {entry["run"] for entry in checks.notes(self.box, "finishing")}
        commits = checks.notes(self.box, "committed")
        return {
            "commits made in clones": len(commits),
            "of those, by runs that then died": sum(e["run"] not in finishers for e in commits),
        }
