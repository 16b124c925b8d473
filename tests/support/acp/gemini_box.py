"""A scripted box whose headless roles run on the pinned Gemini CLI.

Parts name tools and read results as they do on the other harnesses, and this translates both.
"""

import json
import re
from dataclasses import replace

import tomlkit

from tests.support.harness import pinned
from tests.support.harness.scripted_box import ScriptedBox

_TOOLS = {"bash": "run_shell_command", "read": "read_file", "write": "write_file"}
_WRAPPING = re.compile(r"</?untrusted_context>\n?|^Output: |\nProcess Group PGID: \d+", re.M)
_STOPPED = "The box stopped this call"


class GeminiBox(ScriptedBox):
    def __init__(self, box, model, kind, edition):
        super().__init__(box, model, kind, edition)
        # Scripts repeat a call on purpose, and its first retry would wait five seconds.
        self.set(model={"disableLoopDetection": True}, general={"maxAttempts": 1})

    def set(self, **tables):
        """Add to the person's own settings."""
        file = self.box.home / ".gemini" / "settings.json"
        known = json.loads(file.read_text())
        added = {name: known.get(name, {}) | table for name, table in tables.items()}
        pinned.write_json(file, known | added)

    def assign_roles(self):
        file = self.box.paths.user / "agents.toml"
        config = tomlkit.parse(file.read_text()).unwrap() if file.exists() else {}
        for role in ("envy", "toil", "war"):
            table = config.setdefault("agents", {}).setdefault(role, {})
            table.setdefault("harness", {"kind": "gemini"})
        self.box.write_config(file.name, config)

    def open(self):
        """Pandora needs a terminal, so she is on Pi if she has a part, or else left out."""
        if "pandora" not in self.parts:
            return self.open_without_pandora()
        self.assign_roles()
        pinned.install(self.box, self.model, "pi")
        return super().open()

    def open_without_pandora(self):
        self.assign_roles()
        super().open_without_pandora()

    def _answer(self, request):
        if _TOOLS["bash"] not in request.tools:
            return super()._answer(request)
        request.results = [_WRAPPING.sub("", each) for each in request.results]
        if _STOPPED in request.news:
            request.results = [request.news[request.news.index(_STOPPED) :]]
        reply = super()._answer(request)
        return replace(reply, blocks=tuple(map(_in_its_words, reply.blocks)))


def has_landed(box):
    return box.sql("SELECT 1 FROM tasks WHERE capability = 'land' AND status = 'done'")


def _in_its_words(block):
    if block["type"] != "tool_use":
        return block
    arguments = {"file_path" if key == "path" else key: it for key, it in block["input"].items()}
    name = _TOOLS.get(block["name"], block["name"].replace("__", "_"))
    return block | {"name": name, "input": arguments}
