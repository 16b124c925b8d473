"""Gemini's questions as calls, and its chat log as spend. It sends the arguments of neither."""

import os
import re
from collections.abc import Iterator

from pdx.harness import logs
from pdx.harness.acp.plan import Plan
from pdx.harness.acp.profile import Call, Profile, Spent, Unreadable, diffs, paths, text
from pdx.harness.gemini import home
from pdx.harness.gemini.chat import Chat

# A shell call's folder is followed by the model's own description, which may look like anything.
_FOLDER_ENDS = re.compile(r"\](?= \(| \[background\]$|$)")
_ARGUMENT = re.compile(r"(?:\(|, )(\w+): (.*?)(?=, \w+: |\)$)")


class GeminiProfile(Profile):
    def __init__(self, plan: Plan, cwd: str) -> None:
        super().__init__(plan, cwd)
        self._chat = Chat(home.folder(os.environ), cwd, plan.kept)
        self._counted: set[str] = set()

    def calls(self, asked: logs.Record) -> list[Call]:
        title, tool = logs.string(asked.get("title")), asked["toolCallId"].partition("__")[0]
        about = logs.table(logs.table(asked.get("_meta")).get("gemini-cli"))
        if server := logs.table(about.get("mcp")):
            # The title has the arguments as prose, perhaps cut short.
            told = {**dict(_ARGUMENT.findall(title)), "title": f"{title} {text(asked)}".strip()}
            return [Call(f"mcp__{server['server_name']}__{server['tool_name']}", told, self.cwd)]
        if tool == "run_shell_command":
            return [Call(tool, {"command": title}, self._folder(text(asked)))]
        arguments = {"title": title}
        if files := paths(asked):
            arguments = {"file_path": files[0]}
        for diff in diffs(asked):
            old, new = logs.string(diff.get("oldText")), logs.string(diff.get("newText"))
            change = {"old_string": old, "new_string": new} if tool == "replace" else {}
            arguments = {"file_path": diff["path"], **(change or {"content": new})}
        return [Call(tool, arguments, self.cwd)]

    def _folder(self, prose: str) -> str:
        if prose.startswith("[current working directory "):
            return self.cwd
        named = (prose[len("[in ") : end.start()] for end in _FOLDER_ENDS.finditer(prose))
        places = (os.path.normpath(os.path.join(self.cwd, each)) for each in named)
        if prose.startswith("[in ") and len(found := list(filter(os.path.isdir, places))) == 1:
            return found[0]
        raise Unreadable("The gate cannot tell where it would run. Leave out dir_path, and use cd.")

    def restore(self, session_id: str) -> None:
        self._chat.restore(session_id)

    def spent(self, session_id: str) -> Iterator[Spent]:
        for record in self._chat.news(session_id):
            # A response is logged again as each of its calls ends.
            name, tokens = logs.string(record.get("id")), logs.table(record.get("tokens"))
            if tokens and name not in self._counted:
                self._counted.add(name)
                kinds = ("input", "tool", "cached", "output", "thoughts")
                sent, tool, cached, output, thought = (
                    int(logs.number(tokens.get(it))) for it in kinds
                )
                model = logs.string(record.get("model")) or None
                yield Spent(max(sent + tool - cached, 0), output + thought, cached, 0, model)

    def reported(self, usage: logs.Record, model: str | None) -> None:
        """The chat log has it already, and also has it for a turn that never ends."""
