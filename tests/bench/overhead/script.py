"""A model that makes one small edit. It takes each further step only if it is told to.

Every conversation is a generator, which yields replies and gets back the request that follows.
Commands that need no thought between them share a reply.
"""

import json
import re

from pdx.doctor.scripted_model import Reply
from pdx.harness.hooks.waiter import NOTICE
from tests.support.harness.model import call, say, shell

FILE = "greeting.py"
_ASKED = re.compile(r"Make the greeting say (\w+) in (\S+)\.(?:\s|$|\\n|\")")


def files(word):
    return {
        FILE: f'def greeting():\n    return "{word}"\n',
        "check.sh": f"grep -c return {FILE}\n",
        "README.md": "Greets people. `sh check.sh` tests it.\n",
    }


def request_for(word, repo):
    return f"Make the greeting say {word} in {repo}."


def who(request):
    found = re.search(r"^# You are (Pandora|Envy|Toil|Greed|War)$", request.system, re.MULTILINE)
    return found[1].lower() if found else "bare"


class Script:
    def __init__(self):
        self._playing = {}

    def __call__(self, request):
        role = who(request)
        if request.turn:
            return self._playing[role].send(request)
        self._playing[role] = getattr(_Conversation(request), role)()
        return next(self._playing[role])


class _Conversation:
    def __init__(self, request):
        self.request = request
        self.task = {}

    def bare(self):
        yield from self._edit()
        yield from self._sh(_commit())
        yield say("The greeting is changed, tested and committed.")

    def war(self):
        yield from self._take_task()
        looks = self._if_told("git status", "git log --oneline -5")
        yield from self._edit(looks, ["git diff"] if self._told("Read your diff") else [])
        yield from self._sh(_commit())
        if self._told("Record a `report` artifact"):
            command = self._block("artifact add", KIND="report", TITLE="Report")
            yield from self._sh(f"{command} <<'EOF'\nChanged it. check.sh passes.\nEOF")
        yield from self._sh(self._block("task complete"))
        yield say("The greeting is changed, tested and committed.")

    def toil(self):
        yield from self._take_task()
        yield from self._sh(f"cat README.md {FILE}")
        scope = re.search(r'"scope": "(.*?)"', self.request.system)[1]
        yield from self._sh(self._block("--capability execute", SCOPE=scope, TITLE=self._asked[0]))
        yield from self._sh(self._block("task complete"))
        yield say("I queued the change.")

    def pandora(self):
        answer = "Hello."
        if self._told("When you start, run"):
            yield from self._sh("pithos inbox; pithos briefing")
        while True:
            if NOTICE in self.request.news:
                yield from self._sh("pithos inbox")
                yield from self._take_task()
                yield from self._sh(self._block("task complete"))
                answer = "It is on trunk."
            elif _ASKED.search(self.request.news):
                yield from self._queue()
                answer = "I queued it."
            self.request = yield say(answer)

    def _queue(self):
        asked = self._asked
        found = yield from self._json(f"pithos scope upsert --kind repo --path {asked[2]}")
        blanks = {"SCOPE": found["scope"]["id"], "TITLE": asked[0].strip()}
        queued = yield from self._json(self._block("--capability triage", **blanks))
        if self._told("add a reminder"):
            yield from self._sh(self._block("--gate-on", TASK=queued["task"]["id"], TITLE="It"))

    def _take_task(self):
        claim = re.search(r"Your claim command:\s+```sh\n(.*)\n", self.request.system)
        self.task = (yield from self._json(claim[1]))["task"]
        if self._told("Read it with `pithos task inspect"):
            yield from self._sh(f"pithos task inspect {self.task['id']}")

    def _edit(self, first=(), last=()):
        """Read, edit and test, with what else the prompt wants before and after."""
        word, claude = self._asked[1], "Read" in self.request.tools
        path = {"file_path" if claude else "path": FILE}
        blocks = call("read", **path).blocks + (shell("; ".join(first)).blocks if first else ())
        self.request = yield Reply(blocks)
        old = re.search(r'return "(\w+)"', self.request.news)[1]
        claudes = {"old_string": old, "new_string": word}
        change = claudes if claude else {"edits": [{"oldText": old, "newText": word}]}
        self.request = yield call("edit", **path, **change)
        yield from self._sh(" && ".join(["sh check.sh", *last]))

    @property
    def _asked(self):
        return list(_ASKED.finditer(self.request.conversation))[-1]

    def _told(self, words):
        return words in self.request.system

    def _if_told(self, *commands):
        return [each for each in commands if self._told(f"`{each}`")]

    def _block(self, marker, **blanks):
        """The prompt's one shell block that holds `marker`, filled in."""
        blocks = re.findall(r"```sh\n(.*?)\n```", self.request.system, re.DOTALL)
        (block,) = [each for each in blocks if marker in each]
        blanks = {"TASK": self.task.get("id"), "TOKEN": self.task.get("token"), **blanks}
        return re.sub(rf"\b({'|'.join(blanks)})\b", lambda word: str(blanks[word[0]]), block)

    def _sh(self, command):
        self.request = yield shell(command)
        return self.request.results[0]

    def _json(self, command):
        return json.loads((yield from self._sh(command)).splitlines()[0])


def _commit():
    return f"git add {FILE} && git commit -m 'Change the greeting'"
