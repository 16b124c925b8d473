"""A model that makes one small edit. It takes each further step only if it is told to.

Every conversation is a generator, which yields replies and gets back the request that follows.
Commands that need no thought between them share a reply.
"""

import re

from pdx.doctor.scripted_model import Reply
from pdx.harness.hooks.waiter import NOTICE
from tests.support.harness.model import call, say, shell

FILE = "greeting.py"
_SUBJECT, _WHY = "Change the greeting", "It was asked for."
_ASKED = re.compile(r"Make the greeting say (\w+) in (\S+)\.(?=\s|$|\")")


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

    def bare(self):
        yield from self._edit()
        yield from self._sh(f"git add {FILE} && git commit -m '{_SUBJECT}' -m '{_WHY}'")
        yield say("The greeting is changed, tested and committed.")

    def war(self):
        if "# Your task" not in self.request.conversation:
            yield from self._sh("pithos task claim")
        yield from self._edit(self._if_told("git status"), self._if_told("git diff"))
        finish = self._block("task complete", FILES=FILE, SUBJECT=_SUBJECT, WHY=_WHY)
        if "git commit" not in finish:
            yield from self._sh(f"git commit -am '{_SUBJECT}' -m '{_WHY}'")
        yield from self._sh(finish)
        yield say("The greeting is changed, tested and committed.")

    def pandora(self):
        while True:
            answer = "Hello."
            if NOTICE in self.request.news:
                yield from self._sh("pithos inbox")
            elif asked := _ASKED.search(self.request.news):
                command = self._block("recipe run quick", DIR=asked[2])
                yield from self._sh(re.sub("(?s)\n.*\nEOF", f"\n{asked[0].strip()}\nEOF", command))
                answer = "I queued it."
            self.request = yield say(answer)

    def _edit(self, first=(), last=()):
        """Read, edit and test, with what else the prompt wants before and after."""
        # What comes before the task, such as the recent commits, may name an earlier request.
        word = _ASKED.search(self.request.conversation.split("# Your task")[-1])[1]
        claude = "Read" in self.request.tools
        path = {"file_path" if claude else "path": FILE}
        blocks = call("read", **path).blocks + (shell("; ".join(first)).blocks if first else ())
        self.request = yield Reply(blocks)
        old = re.search(r'return "(\w+)"', self.request.news)[1]
        claudes = {"old_string": old, "new_string": word}
        change = claudes if claude else {"edits": [{"oldText": old, "newText": word}]}
        self.request = yield call("edit", **path, **change)
        yield from self._sh(" && ".join([*last, "sh check.sh"]))

    def _if_told(self, command):
        return [command] if f"`{command}`" in self.request.system else []

    def _block(self, marker, **blanks):
        """The prompt's one shell block that holds `marker`, filled in."""
        blocks = re.findall(r"```sh\n(.*?)\n```", self.request.system, re.DOTALL)
        (block,) = [each for each in blocks if marker in each]
        return re.sub(rf"\b({'|'.join(blanks)})\b", lambda word: blanks[word[0]], block)

    def _sh(self, command):
        self.request = yield shell(command)
