"""A box on a real harness, with a part written for each role.

A part is a generator function of an `Actor`. It yields the model's replies, and each yield gives
back the request that follows. Each run of the role plays the part from its start. With no part,
or once it is over, the model reads its inbox when told to, and otherwise stops.
"""

import json
import os
import re
import shlex
import signal
from contextlib import closing

from pdx.harness.hooks.catching_up import GREETING
from pdx.harness.hooks.waiter import NOTICE
from pdx.harness.usage import spending
from pdx.store.db import Store
from pdx.store.records import runs
from pdx.supervisor import presence
from tests.support.harness import pinned
from tests.support.harness.model import call, patch, say, shell
from tests.support.store import RULES

_GIVEN = re.compile(r'^\{"role":"[\w-]+","run":.*\}$', re.MULTILINE)
_GIVEN_BY_RELEASE = re.compile(r'^\{"role": .*"run": .*\}$', re.MULTILINE)
_CLAIM = re.compile(r"Your claim command:\s+```sh\n([^$\n]*)\n")
# A subagent of Codex has its parent's prompt, and this.
_HELPS = "You are an agent in a team of agents"
_MOVED = re.compile(r"moved to a new run, (\S+),")


class Actor:
    """One run, as the model knows it: from its prompt and from what its tools printed."""

    def __init__(self, facts, kind):
        self.role, self.run, self.kind = facts["role"], facts["run"], kind
        self.requests = []
        self.heard = []
        # What its first message said, if the box claimed for it.
        self.given = facts
        self.task = facts.get("task")

    @property
    def request(self):
        return self.requests[-1]

    def sh(self, command):
        return (yield shell(command)).results[0]

    def pithos(self, *words, stdin=None):
        command = shlex.join(["pithos", *map(str, words)])
        if stdin is not None:
            command += f" --stdin <<'EOF'\n{stdin}\nEOF"
        printed = yield from self.sh(command)
        assert printed.startswith('{"ok":true'), f"{command}: {printed}"
        return json.loads(printed.splitlines()[0])

    def claim(self):
        told = _CLAIM.search(self.request.system)
        flags = shlex.split(told[1])[3:] if told else []
        self.task = (yield from self.pithos("task", "claim", *flags))["task"]
        return self.task

    def finish(self, verb="complete", *flags):
        yield from self.pithos("task", verb, self.task["id"], "--token", self.task["token"], *flags)

    def enqueue(self, capability, title, scope="global"):
        flags = ["--scope", scope, "--capability", capability, "--title", title]
        yield from self.pithos("task", "enqueue", *flags, stdin="Details.")

    def write(self, path, content):
        if self.kind == "codex":
            added = "".join(f"+{line}\n" for line in content.splitlines())
            return (yield patch(f"*** Add File: {path}\n{added}")).results[0]
        name = "file_path" if self.kind == "claude" else "path"
        return (yield call("write", **{name: str(path), "content": content})).results[0]

    def inbox(self):
        read = yield from self.pithos("inbox")
        self.heard += [message["text"] for message in read["messages"]]

    def until_told(self):
        """End the turn, and stay idle until the box says that there are messages."""
        while NOTICE not in self.request.news:
            yield say("Waiting.")

    def idle(self):
        while True:
            yield from self.until_told()
            yield from self.inbox()


def just_complete(me):
    yield from me.claim()
    yield from me.finish()


class ScriptedBox:
    def __init__(self, box, model, kind, edition=pinned.PINNED):
        self.box, self.model, self.kind = box, model, kind
        self.price = pinned.RESPONSE_USD[kind]
        self.parts = {}
        self.actors = {}
        self._playing = {}
        self._spoken_to = False
        model.script = self._answer
        pinned.install(box, model, kind, edition)
        self.repo = box.repo()
        if kind == "claude":
            pinned.trust(box, self.repo)

    def configure(self, **tables):
        """Write supervisor.toml, with prices for the harness that reports no cost."""
        self.box.write_config("supervisor.toml", {"prices": pinned.PRICES, **tables})

    def part(self, play):
        """A decorator. The function is named after its role."""
        self.parts[play.__name__] = play
        return play

    def cast(self, role):
        """The runs of this role that have reached the model, oldest first."""
        return [actor for actor in list(self.actors.values()) if actor.role == role]

    def open(self):
        """Open the box, and return Pandora once she is idle.

        She says nothing until she is spoken to, so one with a part is greeted, and plays it.
        """
        self.box.open()
        run = self.wait(self._pandoras_run, "Pandora's run")
        pandora = self._actor({"role": "pandora", "run": run})
        self.wait_for_activity(pandora, "idle")
        if "pandora" in self.parts:
            self.ask("Hello.")
            self.wait(lambda: pandora.requests, "Pandora's first request")
            self.wait_for_activity(pandora, "idle")
        return pandora

    def open_without_pandora(self):
        """A program that only waits takes her place, so the harness runs no other session."""
        file = self.box.paths.user / "agents.toml"
        idle = '[agents.pandora.harness]\nkind = "command"\nargv = ["sleep", "100000"]\n'
        self.box.write_config(file.name, f"{file.read_text() if file.exists() else ''}\n{idle}")
        self.box.open()

    def ask(self, words):
        """Type a line to Pandora, as soon as her terminal shows that it takes keys."""
        self.wait(
            lambda: GREETING[:16] in self.box.screen() or self._spoken_to, "Pandora's greeting"
        )
        self._spoken_to = True
        self.type("-l", words)
        self.wait(lambda: words[-12:] in self.box.screen(), "the words on her screen")
        self.type("Enter")

    def kill_daemon(self):
        os.kill(presence.find(self.box.paths).pid, signal.SIGKILL)
        self.wait(lambda: not presence.find(self.box.paths), "the daemon to be gone")

    def execute(self, title="Do it"):
        return self.box.add(title, "--to", "execute", "--in", self.repo)

    def wait(self, condition, what):
        def met():
            assert not self.model.faults, self.model.faults[0]
            return condition()

        return self.box.wait(met, what)

    def wait_for_task(self, task_id, status="done"):
        self.wait(lambda: self.box.task(task_id)["status"] == status, f"{task_id} to be {status}")
        return self.box.task(task_id)

    def launch(self, actor):
        return self.box.sql("SELECT * FROM launches WHERE run_id = ?", actor.run)[0]

    def wait_for_activity(self, actor, activity):
        self.wait(lambda: self.launch(actor)["activity"] == activity, f"{actor.role} {activity}")

    def wait_for_exit(self, actor):
        self.wait(lambda: self.launch(actor)["phase"] == "gone", f"{actor.role} to exit")

    def usage(self, actor):
        store = Store(self.box.paths.database, lambda: RULES)
        with closing(store), store.read() as tx:
            run = runs.get(tx, actor.run)
        return spending.measure(self.box.paths, run)

    def events(self, type):
        rows = self.box.sql("SELECT * FROM events WHERE type = ? ORDER BY seq", type)
        return [{"run_id": row["run_id"], **json.loads(row["payload_json"])} for row in rows]

    def type(self, *keys, session="pdx--pandora"):
        """What a person at the keyboard does."""
        self.box.tmux("send-keys", "-t", f"={session}:", *keys)

    def _pandoras_run(self):
        sql = "SELECT id FROM runs WHERE agent_kind = 'pandora' AND status = 'live'"
        return next((row["id"] for row in self.box.sql(sql)), None)

    def _who_asks(self, request):
        # The release named the run in its system prompt.
        if found := _GIVEN_BY_RELEASE.search(request.system):
            return json.loads(found[0])
        if "# The box\n" not in request.system or _HELPS in request.system:
            return {"role": "subagent", "run": None}
        given = list(_GIVEN.finditer(request.conversation))
        if not given:
            return {"role": "pandora", "run": self._pandoras_run()}
        facts = json.loads(given[-1][0])
        moves = _MOVED.findall(request.conversation, given[-1].end())
        return {"role": facts["role"], "run": moves[-1]} if moves else facts

    def _actor(self, facts):
        return self.actors.setdefault(facts["run"], Actor(facts, self.kind))

    def _answer(self, request):
        actor = self._actor(self._who_asks(request))
        actor.requests.append(request)
        if actor.run in self._playing:
            return self._playing[actor.run].send(request)
        self._playing[actor.run] = self._play(actor)
        return next(self._playing[actor.run])

    def _play(self, actor):
        if actor.role in self.parts:
            yield from self.parts[actor.role](actor)
        yield from actor.idle()
