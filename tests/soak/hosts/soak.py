"""Lands work from two SSH hosts and a cluster, while their links and their parts are broken."""

import json
import os
import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import cycle, islice
from pathlib import Path
from urllib.parse import urlsplit

from pdx.supervisor import presence
from tests.soak.hosts import checks
from tests.soak.hosts.witness import Witness
from tests.soak.soak import Report
from tests.support.hosts import cluster
from tests.support.hosts.sshd import Sshd
from tests.support.waiting import wait_until

# In these proportions, and in this order first, so that a short soak meets every kind.
FAULTS = (
    *("link cut", "pod deleted", "daemon killed", "API server killed", "host lost"),
    *("cluster link cut", "host rebooted", "link cut", "pod deleted", "daemon killed"),
)
_SLOTS, _BACKLOG = 2, 9
_SILENCE_SECONDS, _LOST_SECONDS = 3, 15
_HELD_ON = """SELECT run_id FROM launches l JOIN runs r ON r.id = l.run_id
              WHERE phase = 'live' AND r.task_id IS NOT NULL AND host GLOB ?"""
_UNFINISHED = "SELECT 1 FROM tasks WHERE capability = ? AND status IN ('queued', 'claimed')"


class HostSoak:
    def __init__(self, box, *, tasks, faults, seed, seconds):
        self.box, self.chance = box, random.Random(seed)
        self.lengths = [self.chance.uniform(0.5, 3) for _ in range(tasks)]
        kinds = list(islice(cycle(FAULTS), faults))
        self.chance.shuffle(kinds)
        # Each strikes once this many tasks have been queued.
        self.faults = list(
            zip(sorted(self.chance.randrange(tasks) for _ in kinds), kinds, strict=True)
        )
        self.began = time.monotonic()
        self.deadline = self.began + seconds
        self.acknowledged, self.struck = [], Counter()
        self._lacks_a_victim = False

    def run(self):
        box, stopped = self.box, []
        with ExitStack() as stack:
            self._set_up(stack)
            box.open()
            try:
                self._work()
                self._until(lambda: not box.sql(_UNFINISHED, "land"), "the queue to drain")
                self._until(lambda: not self.cluster.pods(), "the pods to go")
                self._until(self._hosts_are_clear, "the strays to be fenced off")
            except AssertionError as error:
                stopped.append(str(error))
            if (closed := box.run("pdx", "close", check=False)).returncode:
                stopped.append(closed.stderr)
            with suppress(AssertionError):
                owners = (box, *self.machines)
                wait_until(lambda: not any(each.processes() for each in owners), timeout=30)
            found = checks.all_of(
                box, self.witness, self.repos, self.acknowledged, self.machines, self.cluster
            )
            return Report(self._figures(), {"the soak ran to its end": stopped, **found})

    def _set_up(self, stack):
        box = self.box
        self.witness = stack.enter_context(closing(Witness()))
        self.machines = [stack.enter_context(Sshd(box, name)) for name in ("one", "two")]
        self.cluster = stack.enter_context(cluster.borrowed())
        self.repos = [box.repo(name) for name in ("shop", "site")]
        agent = box.write_config("agent.py", Path(__file__).with_name("agent.py").read_text())
        war = {"kind": "command", "argv": ["python3", "-IS", str(agent)]}
        idle = {"kind": "command", "argv": ["sleep", "86400"]}
        box.write_config(
            "agents.toml", {"agents": {"war": {"harness": war}, "pandora": {"harness": idle}}}
        )
        port = self.witness.port
        shared = {
            "slots": _SLOTS,
            "silence_seconds": _SILENCE_SECONDS,
            "lost_seconds": _LOST_SECONDS,
        }
        inside = urlsplit(self.cluster.expose(port)).netloc
        hosts = {"pods": self.cluster.table(**shared, roles=["war"], env={"WITNESS": inside})}
        for far in self.machines:
            far.bridge(port)
            hosts[far.name] = far.table(**shared, env={"WITNESS": f"127.0.0.1:{port}"})
        landing = {"check": ["test", "-f", "README.md"], "setup": ["true"], "parallel": 2}
        settings = {"backoff_seconds": 0.1, "interval_seconds": 1, "stop_grace_seconds": 2}
        box.write_config(
            "supervisor.toml", {"hosts": hosts, "landing": landing, "supervisor": settings}
        )

    def _work(self):
        """Work goes on arriving while a fault lasts, and never runs far ahead of the next one."""
        with ThreadPoolExecutor(1) as pool:
            striking = pool.submit(self._strike)
            while len(self.acknowledged) < len(self.lengths) or not striking.done():
                self._until(lambda: striking.done() or self._wants_more(), "room in the queue")
                if striking.done():
                    striking.result()
                    self._until(self._has_room, "room in the queue")
                if len(self.acknowledged) < len(self.lengths) or not striking.done():
                    self._add()
            striking.result()

    def _has_room(self):
        return len(self.box.sql(_UNFINISHED, "execute")) < _BACKLOG

    def _wants_more(self):
        """Once it is too far ahead, only enough to give the next fault a victim."""
        waiting = self.faults[self.struck.total() :]
        count = len(self.acknowledged)
        is_ahead = count >= len(self.lengths) or (waiting and waiting[0][0] + _BACKLOG < count)
        if is_ahead:
            return self._lacks_a_victim and not self.box.sql(
                f"{_UNFINISHED} AND status = 'queued'", "execute"
            )
        return self._has_room()

    def _add(self):
        number = len(self.acknowledged)
        title = f"work {self.lengths[number % len(self.lengths)]:.2f} {number}"
        flags = ["--to", "execute", "--land", "--in", self.repos[number % 2], "--json"]
        added = self.box.run("pdx", "add", title, *flags, env={"PDX_WARM": "off"})
        self.acknowledged.append(json.loads(added.stdout)["task"]["id"])

    def _until(self, condition, what):
        left = self.deadline - time.monotonic()
        assert left > 0, f"Out of time before {what}."
        return wait_until(condition, timeout=left, what=what)

    def _hosts_are_clear(self):
        return not any(list(far.data.glob("runs/*")) for far in self.machines)

    def _strike(self):
        for moment, kind in self.faults:
            self._until(lambda: len(self.acknowledged) > moment, "a fault's moment")  # noqa: B023
            far, outage = self.chance.choice(self.machines), self.chance.uniform(1, 6)
            on_pods = kind in ("pod deleted", "API server killed", "cluster link cut")
            where = "*:*" if kind == "daemon killed" else "*:pods" if on_pods else f"*:{far.name}"
            # An idle host has nothing to lose.
            self._lacks_a_victim = True
            victim = self._until(lambda: self.box.sql(_HELD_ON, where), f"a run for {kind}")  # noqa: B023
            self._lacks_a_victim = False
            self._suffer(kind, far, victim[0]["run_id"], outage)
            self.struck[kind] += 1

    def _suffer(self, kind, far, run_id, outage):
        box, pods = self.box, self.cluster
        if kind == "pod deleted":
            for name in [name for name, pod in pods.pods().items() if run_id in json.dumps(pod)]:
                pods.delete_pod(name, grace=1 if outage < 3.5 else None)
        elif kind == "API server killed":
            pods.kill_api()
            pods.start_api()
        elif kind == "daemon killed":
            os.kill(presence.find(box.paths).pid, signal.SIGKILL)
            self._until(lambda: not presence.find(box.paths), "the daemon to go")
            time.sleep(outage / 4)
            box.open()
        elif kind == "host rebooted":
            far.reboot()
        elif kind == "cluster link cut":
            pods.cut_link()
            time.sleep(outage)
            pods.mend_link()
        else:
            far.cut()
            if kind == "host lost":
                # Until the box has given up whatever it had there.
                there = "SELECT 1 FROM launches WHERE phase != 'gone' AND host = ?"
                self._until(lambda: not box.sql(there, f"ssh:{far.name}"), "its tasks to move")
            else:
                time.sleep(outage)
            far.mend()

    def _figures(self):
        box = self.box

        def tally(query):
            return dict(Counter(next(iter(row.values())) for row in box.sql(query)).most_common())

        return {
            "seconds": round(time.monotonic() - self.began),
            "acknowledged tasks": len(self.acknowledged),
            "landings": tally("SELECT status FROM tasks WHERE capability = 'land'"),
            "faults": dict(self.struck.most_common()),
            "runs": tally("SELECT host FROM launches WHERE host GLOB '*:*'"),
            "requeues": len(box.sql("SELECT 1 FROM events WHERE type = 'task.reclaimed'")),
            "attempts spent on faults": box.sql(
                "SELECT sum(attempts - 1) n FROM tasks WHERE capability = 'execute' AND attempts"
            )[0]["n"],
            "runs given up": len(checks.given_up(box)),
            "of those, fenced off": len(box.sql("SELECT 1 FROM events WHERE type = 'run.fenced'")),
            "alerts": tally("SELECT kind FROM repair_alerts"),
        }
