"""A store in which work has gone wrong, and a curator who reads it. No process runs."""

import json
import time
from contextlib import closing

from pdx.config.load import effective
from pdx.curator import due, service
from pdx.store import claims
from pdx.store.curating import readings
from pdx.store.db import Store
from pdx.store.graph import artifacts
from pdx.store.records import scopes, tasks
from pdx.store.supervision.budgets import midnight_after
from pdx.supervisor.box import Box
from pdx.views.overview.source import Source
from tests.support.cli import InProcess
from tests.support.recorded_box import RecordedBox

SKILL = "---\nname: lint-first\ndescription: Use before a commit.\n---\nRun `make lint`.\n"


def hand_a_reading(box, scope_id, run="run_curator"):
    """In a closed box whose config names her. Returns her task, and the task that it cites."""
    cli = InProcess(box)
    store = Store(box.paths.database, lambda: effective(box.paths).rules)
    with closing(store), store.write() as tx:
        scope = scopes.get(tx, scope_id)
        cited = tx.value("SELECT id FROM tasks ORDER BY seq LIMIT 1")
        readings.begin(tx, scope, "Learn", "It failed.", 0, {cited: ["failed check"]})
    return cli.claim(cli.register("curator", scope_id, run), "curate", scope_id)["id"], cited


class Curating(RecordedBox):
    def __init__(self, box, **tables):
        self.box, self.cli = box, InProcess(box)
        harness = {"kind": "command", "argv": ["true"]}
        box.write_config("agents.toml", {"agents": {"curator": {"harness": harness}}})
        self.configure(**tables)
        super().__init__(box.paths.data, box.home)
        self.store.close()
        self.store = Store(self.paths.database, lambda: self.config.rules, clock=self.clock)
        self.skip_fsync()
        self.source = Source(self.paths, self.store)
        # Noon tomorrow, so that no test runs over midnight.
        self.clock.now = midnight_after(time.time()) + 12 * 3600
        self.shop = self.repo("shop")

    def configure(self, **tables):
        curator = {"enabled": True, "after_tasks": 1, "quiet_seconds": 0}
        curator |= tables.pop("curator", {})
        self.box.write_config("supervisor.toml", {"curator": curator, **tables})

    def work(self, scope=None, denied=None, title="Add a thing"):
        """A task that is done. With `denied`, the gate refused that call of it."""
        scope = scope or self.shop
        self.add("execute", scope_id=scope, title=title)
        run, task, token = self.start("execute", scope)
        if denied:
            said = {"role": "war", "tool": "Bash", "summary": denied, "reason": "It is denied."}
            self.event("gate.denied", task_id=task, run_id=run, **said)
        self.do(claims.complete, run, task, token, {})
        self.end(run)
        self.clock.advance(1)
        return task

    def check(self, output, passed=False, title="Add a thing"):
        """As Hope records one. Returns the land task, and what she holds it with."""
        self.add("land", scope_id=self.shop, title=title)
        held = self.start("land", self.shop, "command")
        self.do(artifacts.add, *held, "check_output", "the check ended", output)
        self.event("land.checked", task_id=held[1], passed=passed)
        self.do(claims.complete, *held, {})
        self.end(held[0])
        return held[1]

    def look(self):
        """One round of the daemon's service. Returns the id of the open reading, if any."""
        self.wait = service.look(Box(self.paths, self.store, {}, self.box.env, {}, {}))
        return next(iter(self.do(tasks.open_readings)), None)

    def begin(self, scope=None):
        """Her run takes the reading that is due. Returns its body."""
        reading = self.look()
        assert reading, self.standing()
        self.run = self.launch("curate", scope or self.shop, task_id=reading)
        self.reading = self.do(claims.claim, self.run, scope or self.shop, "curate")
        return self.do(tasks.body, reading)

    def complete(self):
        self.do(claims.complete, self.run, self.reading.id, self.reading.fencing_token, {})
        self.end(self.run)
        self.clock.advance(1)

    def standing(self):
        return " ".join(self.do(due.in_words, self.config, self.box.env))

    def propose(self, *flags, why="It recurs", stdin=None, evidence=None):
        """Returns the proposal, or else the words of the refusal."""
        if evidence is None:
            [row] = self.sql(f"SELECT cited_json FROM readings WHERE task_id = '{self.reading.id}'")
            evidence = list(json.loads(row["cited_json"]))[:3]
        cited = [word for each in evidence for word in ("--evidence", each)]
        args = ("pithos", "propose", why, *flags, *cited, "--run", self.run)
        done = self.cli.run(*args, stdin=stdin, check=False)
        answer = json.loads(done.stdout or done.stderr)
        return answer["proposal"] if answer["ok"] else answer["error"]["message"]

    def propose_skill(self, text=SKILL, name="lint-first", *flags, **options):
        return self.propose("--skill", name, "--stdin", *flags, stdin=text, **options)

    @property
    def config(self):
        return effective(self.paths)
