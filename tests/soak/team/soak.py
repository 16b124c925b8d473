"""Lands changes in two repos while people work in them, and Hope and the daemon are killed.

`shared` lands on a remote, by squash and in parallel. `solo` has no remote, and lands by merge.
"""

import random
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from pdx.supervisor import presence
from tests.soak import victims
from tests.soak.soak import Report
from tests.soak.team import checks
from tests.soak.team.people import Person, Teammate
from tests.support import fagent
from tests.support.fagent import do, on

WAR = Path(__file__).with_name("war.sh")
SOUND = (
    "test ! -e red && for f in uses/*; do "
    'test ! -e "$f" || test -e "defs/${f#uses/}" || exit 1; done'
)
_IN_FLIGHT = 6
_KILL_EVERY = 4
_OPEN = "SELECT id FROM tasks WHERE capability = 'land' AND status NOT IN ('done', 'failed')"


@dataclass
class Change:
    number: int
    kind: str
    repo: Path
    land_id: str = ""


class TeamSoak:
    def __init__(self, box, *, changes, seed, seconds=3600):
        self.box, self.random, self.seconds = box, random.Random(seed), seconds
        self.shared, self.solo = box.repo("shared"), box.repo("solo")
        self.teammate = Teammate(box, self.shared)
        self.people = [
            Person(box, repo, self.random, repo == self.shared) for repo in (self.shared, self.solo)
        ]
        self.passes = box.root / "passes"
        self.passes.touch()
        self.changes = self._plan(changes)
        # One more for each red trunk, which it is sure to meet.
        self.extra = []
        self.kills = Counter()
        self.red_trunks = 0

    def run(self):
        began, stopped = time.monotonic(), []
        self._set_up()
        self.box.open()
        try:
            for change in self.changes:
                self._step(change)
            self._wait(lambda: not self.box.sql(_OPEN), "the queue to drain")
        except AssertionError as error:
            stopped.append(str(error))
        self.box.close()
        figures = self._figures(time.monotonic() - began)
        return Report(figures, {"the soak ran to its end": stopped, **checks.all_of(self)})

    def _plan(self, count):
        """In pairs, so that two changes can conflict. Every kind comes early, for a short soak."""
        first = ["conflicting", "breaking", "hopeless", "conflicting"]
        plan = []
        for pair in range(count // 2):
            kind = self.random.choices(["good", *first[:3]], [14, 3, 3, 1])[0]
            kind = first[pair] if pair < len(first) else kind
            repo = self.solo if pair % 3 == 0 else self.shared
            other = kind if kind == "conflicting" else "good"
            plan += [Change(2 * pair, kind, repo), Change(2 * pair + 1, other, repo)]
        return plan

    def _set_up(self):
        box = self.box
        (meeting := box.root / "meeting").mkdir()
        fagent.install(
            box, on("execute", do("run", argv=["sh", WAR, "{title}", "{body}", meeting]))
        )
        check = ["sh", "-c", f"{SOUND} && git rev-parse HEAD >> {self.passes}"]
        shared = {"push": True, "method": "squash", "parallel": 3}
        landing = {"check": check, "mend": 2, "repos": {str(self.shared): shared}}
        supervisor = {"max_afk": 6, "backoff_seconds": 0.05, "interval_seconds": 1}
        box.write_config("supervisor.toml", {"landing": landing, "supervisor": supervisor})

    def _step(self, change):
        box, number = self.box, change.number
        if number % 2 == 0:
            self._wait(lambda: len(box.sql(_OPEN)) < _IN_FLIGHT, "room in the queue")
        flags = ("--to", "execute", "--in", change.repo, "--land", "--json")
        change.land_id = box.json("pdx", "add", f"{change.kind} {number}", *flags)["land"]["id"]
        for person in self.people:
            time.sleep(self.random.uniform(0, 0.2))
            person.act()
        if self.random.random() < 0.4:
            self.teammate.push({f"theirs-{number}": "t"})
        if number % _KILL_EVERY == _KILL_EVERY - 1:
            self._kill("hope" if self.kills.total() % 3 < 2 else "daemon")
        if number % 80 == 9:
            self._break_trunk()

    def _kill(self, victim):
        box = self.box
        sign = {"hope": "pdx.workspace.hope", "daemon": "pdx daemon run"}[victim]
        delay = self.random.uniform(0, 0.6)

        def found():
            matching = []
            for process in box.processes():
                with suppress(psutil.Error):
                    if "tmux" not in process.name() and sign in " ".join(process.cmdline()):
                        matching.append(process)
            return matching

        def killed():
            if found():
                time.sleep(delay * self.random.random() if victim == "hope" else 0)
                self.kills[victim] += (hit := victims.kill(found()))
                return hit
            return not box.sql(_OPEN)

        self._wait(killed, f"{victim} to kill")
        if victim == "daemon":
            self._wait(lambda: not presence.find(box.paths), "the daemon to go")
            box.open()

    def _break_trunk(self):
        """The teammate turns the trunk red, and mends it once the box has said so."""
        box, number = self.box, 100_000 + self.red_trunks
        self.teammate.push({"red": "r"})
        self.red_trunks += 1
        flags = ("--to", "execute", "--in", self.shared, "--land", "--json")
        land_id = box.json("pdx", "add", f"good {number}", *flags)["land"]["id"]
        self.extra.append(Change(number, "good", self.shared, land_id))
        self._wait(lambda: box.task(land_id)["parked"], "a landing to meet the red trunk")
        self.teammate.push({"red": None})
        self._wait(lambda: box.task(land_id)["status"] == "done", "the queue to resume")

    def _wait(self, condition, what):
        return self.box.wait(condition, what, timeout=min(self.seconds, 300))

    def _figures(self, seconds):
        box, changes = self.box, [each for each in self.every_change if each.land_id]

        def events(kind):
            return box.sql("SELECT payload_json FROM events WHERE type = ?", kind)

        return {
            "seconds": round(seconds),
            "changes": dict(Counter(each.kind for each in changes)),
            "their endings": dict(Counter(box.task(each.land_id)["status"] for each in changes)),
            "mends": len(events("land.sent_back")),
            "teammate's pushes": len(self.teammate.commits) - 1,
            "person's acts": sum(each.acts for each in self.people),
            "red trunks": self.red_trunks,
            "killed": dict(self.kills),
            "alerts": dict(Counter(each["kind"] for each in box.alerts())),
        }

    @property
    def every_change(self):
        return [*self.changes, *self.extra]
