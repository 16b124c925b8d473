"""Three ways to get one edit onto trunk, each in a scratch box of its own on a real harness."""

import shutil
import tempfile
import time

from pdx.harness.hooks.catching_up import GREETING
from tests.bench.overhead import script
from tests.bench.overhead.traffic import Traffic
from tests.bench.timing import Broken
from tests.support.box import Box
from tests.support.harness import pinned
from tests.support.harness.model import Model

_BARE = {
    "claude": ("claude", "--print", "--allowedTools", "Bash,Edit,Read", "--"),
    "pi": ("pi", "--print", "--"),
}
_BUSY = """
    SELECT 1 FROM tasks WHERE status != 'done'
    UNION SELECT 1 FROM launches l JOIN runs r ON r.id = l.run_id
    WHERE l.phase != 'gone' AND (r.agent_kind != 'pandora' OR l.activity = 'working')
"""


class _Recorder(Model):
    def __init__(self):
        self.traffic = Traffic()
        super().__init__()
        self._part = script.Script()
        self.script = self._record

    def _record(self, request):
        self.traffic.add(script.who(request), request.body)
        return self._part(request)

    def aside(self, request):
        self.traffic.add("aside", request.body)
        return super().aside(request)


class Bare:
    name = "bare"

    def __init__(self, kind):
        self.kind, self.model = kind, _Recorder()
        self.box = Box(tempfile.mkdtemp(prefix="pdx-bench-"))
        # For each edit so far, the model calls that it took.
        self.edits = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.box.destroy()
        self.model.close()
        shutil.rmtree(self.box.root, ignore_errors=True)

    def prepare(self):
        pinned.install(self.box, self.model, self.kind)
        self.repo = self.box.repo()
        for name, text in script.files("Hello").items():
            (self.repo / name).write_text(text)
        self.box.git(self.repo, "add", ".")
        self.box.git(self.repo, "commit", "-qm", "Greet")
        if self.kind == "claude":
            pinned.trust(self.box, self.repo)

    def edit(self):
        """Returns the seconds from the request until trunk has the change."""
        word, trunk = f"Hello{len(self.edits)}", self.repo / ".git" / "refs" / "heads" / "main"
        before = trunk.read_text()
        began = self._ask(script.request_for(word, self.repo))
        self._wait(lambda: trunk.read_text() != before, "trunk to move")
        seconds = trunk.stat().st_mtime - began
        self._settle()
        if word not in self.box.git(self.repo, "show", f"main:{script.FILE}"):
            raise Broken(f"Trunk moved, but lacks the edit.\n{self.box.describe()[-4000:]}")
        self.edits.append(self.model.traffic.calls[sum(map(len, self.edits)) :])
        return seconds

    def _ask(self, words):
        began = time.time()
        self.box.run(*_BARE[self.kind], words, cwd=self.repo)
        return began

    def _settle(self):
        pass

    def _wait(self, condition, what):
        def met():
            if self.model.faults:
                raise Broken(self.model.faults[0])
            return condition()

        self.box.wait(met, what, timeout=180)


class ToWar(Bare):
    name = "straight to War"

    def prepare(self):
        super().prepare()
        self._configure()
        self.box.open()
        self._settle()

    def _configure(self):
        # This route does not pass Pandora, so what she spends belongs to the other.
        harness = {"kind": "command", "argv": ["sleep", "86400"]}
        self.box.write_config("agents.toml", {"agents": {"pandora": {"harness": harness}}})

    def _ask(self, words):
        began = time.time()
        self.box.add(words, "--to", "execute", "--in", self.repo, "--worktree", "--land")
        return began

    def _settle(self):
        self._wait(lambda: not self.box.sql(_BUSY), "the box to have nothing to do")


class ToPandora(ToWar):
    """Her first request also counts whatever she spent on starting up."""

    name = "asked of Pandora"

    def prepare(self):
        super().prepare()
        self._wait(lambda: GREETING[:16] in self.box.screen(), "Pandora's greeting")

    def _configure(self):
        pass

    def _ask(self, words):
        self.box.tmux("send-keys", "-t", "=pdx--pandora:", "-l", words)
        self._wait(lambda: words.split(" in ")[0] in self.box.screen(), "the typed request")
        began = time.time()
        self.box.tmux("send-keys", "-t", "=pdx--pandora:", "Enter")
        return began

    def _settle(self):
        idle = "SELECT 1 FROM launches WHERE activity = 'idle' AND phase != 'gone'"
        self._wait(lambda: self.box.sql(idle), "Pandora to be idle")
        super()._settle()
        self._wait(lambda: self.box.sql(idle), "Pandora to be idle")
