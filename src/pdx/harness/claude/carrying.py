"""What of an agent's definition a role can have. Where no setting fits, it gets less."""

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

from pdx.config.agents.agent import HarnessChoice
from pdx.config.agents.changes import KIND, USE
from pdx.config.load import Config
from pdx.config.new_roles.draft import Draft
from pdx.domain.errors import HarnessError, Invalid
from pdx.domain.text import one_line
from pdx.harness import registry
from pdx.harness.browser import programs
from pdx.harness.claude.declaration import DECLARATION
from pdx.harness.claude.definitions import Definition, Tool
from pdx.system import bundle

_TOOLS = DECLARATION.tools
_SHELL, _WRITERS = _TOOLS.shells[0], tuple(dict(_TOOLS.writers))
_KNOWN = {
    name.lower(): name
    for name in (
        *(*_TOOLS.shells, *_TOOLS.readers, *_TOOLS.searchers),
        *(*_WRITERS, *_TOOLS.fetchers, *_TOOLS.harmless),
    )
} | {"task": "Agent", "multiedit": "Edit", "ls": "Glob", "notebookread": "Read"}
# For a file that says only what it must not have.
_USUAL = {
    *(_SHELL, "Read", "Grep", "Glob", "Edit", "Write", "NotebookEdit", "LSP", "Skill"),
    *("WebFetch", "WebSearch", "Agent", "TaskStop", "TodoWrite", "ToolSearch"),
}
_DIALOGS = ("AskUserQuestion", "EnterPlanMode", "ExitPlanMode")
# Another harness gets a toolset only for a file that allows these.
_TOOLSETS = {"web": {"WebFetch", "WebSearch"}, "subagents": {"Agent"}}
# Another harness reads and searches with its shell.
_IN_THE_SHELL = {
    "Read": ("cat *", "head *", "tail *"),
    "Grep": ("grep *", "rg *"),
    "Glob": ("ls *", "git ls-files *"),
}
_COMMITTING = ("git status *", "git diff *", "git add *", "git commit *")
# What people call the server that the box's browser is made of.
_PLAYWRIGHT = "playwright"
_FOLDER = re.compile(r"^\S*/")
_MODEL = re.compile(r"(sonnet|opus|haiku|fable|claude-[a-z0-9.-]+)(\[1m\])?")
_EFFORTS = ("low", "medium", "high", "xhigh", "max")
_DESCRIPTION_WIDTH = 240
# Where the examples start, which are written for Claude's own way of handing work on.
_EXAMPLES = re.compile(r"(?i)\bexamples?:|<example|\\n")
_LEFT = {
    "hooks": "They would run commands past the gate. To forbid something, add [[gate.rules]] "
    "for the role in supervisor.toml.",
    "maxturns": "The box limits a run by money, tokens and time. See [budgets] in supervisor.toml.",
    "memory": "All roles share the box's memory, with `pithos remember`.",
    "isolation": "Each task says that for itself, with --land or --worktree.",
    "initialprompt": "A run starts with its task.",
    "background": "The role always runs headless.",
    "color": "Roles have no colours.",
}
_READ = ("description", "model", "effort", "permissionmode", "skills", "mcpservers")


def draft(definition: Definition, config: Config, env: Mapping[str, str]) -> Draft:
    return _Carrier(definition, config, env).draft()


def _harnesses(config: Config, env: Mapping[str, str]) -> list[HarnessChoice]:
    """Those that a new role gets, in order."""
    settings, names = config.settings, [DECLARATION.kind]
    with suppress(HarnessError):
        names = [registry.choose(HarnessChoice(), env)]
    for change in settings.changes:
        if change.key in (KIND, USE) and not (change.role or change.rule):
            names = change.items
    return [HarnessChoice().called(name, settings.harnesses) for name in names]


class _Carrier:
    def __init__(self, definition: Definition, config: Config, env: Mapping[str, str]) -> None:
        on = _harnesses(config, env)
        self.given, self.config, self.on, self.env = definition, config, on, env
        # Only a role's first harness takes settings in its own spelling.
        self.is_native = on[0].kind == DECLARATION.kind and not (on[0].tools or on[0].argv)
        self.is_always_native = self.is_native and len(on) == 1
        self.is_listed = definition.tools is not None
        self.allowed = [_spelt(each) for each in definition.tools or ()]
        self.denied = [_spelt(each) for each in definition.denied]
        self.plans = definition.text("permissionmode").lower() == "plan"
        self.whole = self._whole_tools()
        edits = not self.plans and bool(self.whole & set(_WRITERS))
        closing = [bundle.read("templates", "added-editor.md").strip()] * edits
        self.made = Draft(definition.name, "\n\n".join([definition.prompt, *closing]) + "\n", edits)
        self.harness: dict[str, Any] = {}
        self.argv: list[str] = []

    def draft(self) -> Draft:
        self._keep("prompt", f"{len(self.given.prompt):,} characters, as they were written.")
        self._description()
        self._tools()
        self._shell()
        self._skills()
        self._servers()
        self._model()
        self._the_rest()
        if self.argv:
            # As config spells a dollar that is no variable of the box's.
            self.harness["argv"] = {
                "add": [re.sub(r"\$(?=[{A-Za-z_])", "$$", a) for a in self.argv]
            }
        if self.is_native and self.harness.keys() - {"extra_tools"}:
            # Or a later change of the box's harness would hand these to one that cannot read them.
            names = [each.name for each in self.on]
            pinned = {"kind": names[0]} if names == [DECLARATION.kind] else {"use": names}
            self.harness = pinned | self.harness
        if self.harness:
            self.made.table["harness"] = self.harness
        return self.made

    def _keep(self, what: str, note: str) -> None:
        self.made.carried.append((what, note))

    def _leave(self, what: str, why: str) -> None:
        self.made.not_carried.append((what, why))

    def _inherits(self, key: str) -> bool:
        """Whether the config gives this to every role."""
        return any(
            it.key == key and not (it.role or it.rule) for it in self.config.settings.changes
        )

    def _whole_tools(self) -> set[str]:
        """The built-in tools that it may use without a limit of their own."""
        known = set(_KNOWN.values())
        names = {it.name for it in self.allowed if not it.only} if self.is_listed else _USUAL
        gone = {it.name for it in self.denied if not it.only} | set(_DIALOGS)
        gone |= set(_WRITERS) if self.plans else set()
        # Few who forbid these two think of the third.
        gone |= {"NotebookEdit"} if not self.is_listed and {"Edit", "Write"} <= gone else set()
        gone |= set(_TOOLS.shells) if _SHELL in gone else set()
        return set() if "*" in gone else (names & known) - gone

    def _description(self) -> None:
        whole = one_line(self.given.text("description"))
        short = one_line(_EXAMPLES.split(whole)[0], _DESCRIPTION_WIDTH)
        how = "It edits files, so queue it with --land." if self.made.edits else "It only reads."
        self.made.table["description"] = f"{short}{'.' * short[-1:].isalnum()} {how}".strip()
        if short:
            self._keep("description", short)
        if short != whole:
            self._leave("the rest of the description", "Pandora and Toil read it in every call.")

    def _tools(self) -> None:
        table, is_limited = self.made.table, self.is_listed or self.denied or self.plans
        if not self.made.edits:
            table["reads_only"] = True
            because = "permissionMode is plan" if self.plans else "It has no tool that edits"
            self._keep("only reading", f"{because}, so it has `reads_only`.")
        if not is_limited:
            self._keep("tools", "The file names none, so it has all that its harness offers.")
            return
        narrowed = [it for it in self.denied if it.only and it.name not in _TOOLS.shells]
        unlimited = self.whole - {each.name for each in narrowed}
        toolsets = [name for name, tools in _TOOLSETS.items() if tools <= unlimited]
        table["toolsets"] = ["edit"] * self.made.edits + toolsets
        if self._inherits("harness.extra_tools"):
            self.harness["extra_tools"] = []
        if self._inherits("browser"):
            table["browser"] = False
        if self.is_native:
            self.harness["tools"] = sorted({_SHELL, *self.whole})
            self._keep("tools", ", ".join(sorted(self.whole)) or "None.")
        else:
            if self._inherits("harness.tools"):
                self.harness["tools"] = []
            sets = ", ".join(["reading", *table["toolsets"]])
            self._keep("tools", f"On {self.on[0].name} they come in sets, and it has: {sets}.")
        self._leave_tools()
        self._deny(narrowed)

    def _leave_tools(self) -> None:
        is_known = [
            it.name in _KNOWN.values() or it.name.startswith("mcp__") for it in self.allowed
        ]
        if is_known and not any(is_known):
            raise Invalid(
                f"None of the file's tools is one of Claude Code's: it starts with "
                f"{self.allowed[0].name[:80]!r}. Name each one, as in: tools: Read, Grep, Edit"
            )
        for tool in self.allowed:
            if tool.name.startswith("mcp__"):
                continue
            if tool.name not in _KNOWN.values():
                self._leave(f"tool {tool}", "The box knows no such tool of Claude Code's.")
            elif tool.name in _DIALOGS:
                self._leave(f"tool {tool}", "A headless role has nobody to ask.")
            elif tool.only and tool.name not in (_SHELL, *self.whole):
                self._leave(f"tool {tool}", "The box could only give it all of that tool.")

    def _deny(self, narrowed: list[Tool]) -> None:
        in_a_set = {name for tools in _TOOLSETS.values() for name in tools}
        for tool in narrowed:
            if not self.is_always_native and tool.name not in in_a_set:
                raise Invalid(
                    f"The file forbids {tool}, and {self.on[-1].name} cannot be held to that. Deny "
                    "it under [[gate.rules]] in supervisor.toml, and take it out of the file."
                )
        # The others are missing from its list of tools, or have a `!` in its `shell`.
        rules = [it for it in self.denied if it in narrowed or it.name.startswith("mcp__")]
        if self.is_native:
            self.argv += [f"--disallowedTools={rule}" for rule in dict.fromkeys(rules)]
        if self.denied:
            self._keep("disallowedTools", ", ".join(dict.fromkeys(map(str, self.denied))))

    def _shell(self) -> None:
        # The gate knows a program by its name, whatever folder it is in.
        never = ["!" + _FOLDER.sub("", each) for each in _commands(self.denied)]
        only_runs = not (self.made.edits or self.plans)
        if only_runs and (_SHELL in self.whole or _commands(self.allowed)):
            why = "Whatever commands it may run, edits and commits need Edit in `tools`."
            self._leave("changes by its shell", why)
        if _SHELL in self.whole:
            # Without a list, a role that only reads could not run a test.
            if never or only_runs:
                self.made.table["shell"] = ["*", *never]
            return
        asked = []
        for command in [] if Tool(_SHELL) in self.denied else _commands(self.allowed):
            if _FOLDER.match(command):
                why = "The gate would allow a program of that name in any folder. See `shell`."
                self._leave(f"command {command}", why)
            else:
                asked.append(command)
        if asked:
            self._keep("shell commands", ", ".join(asked))
        needs: dict[str, tuple[str, ...]] = {
            "to commit its work": _COMMITTING if self.made.edits else ()
        }
        if not self.is_always_native:
            reading = (_IN_THE_SHELL[tool] for tool in _IN_THE_SHELL if tool in self.whole)
            needs[f"to read files on {self.on[-1].name}"] = tuple(chain(*reading))
        self.made.table["shell"] = [*dict.fromkeys(chain(asked, *needs.values())), *never]
        for why, commands in {"to finish its task": ("pithos", "pdx"), **needs}.items():
            if commands:
                names = ", ".join(each.removesuffix(" *") for each in commands)
                self.made.besides.append((names, f"It needs these commands {why}."))

    def _skills(self) -> None:
        folder, found = self.config.paths.skills, []
        for name in _names(self.given.value("skills")):
            if re.fullmatch(r"\w[\w.-]{0,99}", name) and (folder / name / "SKILL.md").is_file():
                found.append(name)
                self._keep(f"skill {name}", "It loads that when it needs it.")
            else:
                self._leave(
                    f"skill {name}",
                    f"The box has none of that name. Copy it into {folder}, and add it to the "
                    "role's `skills`.",
                )
        if found or (self.is_listed and "Skill" not in self.whole and self._inherits("skills")):
            self.made.table["skills"] = found
        if found and "tools" in self.harness and self.is_native:
            self.harness["tools"] = sorted({"Skill", *self.harness["tools"]})

    def _servers(self) -> None:
        given, declared = self.given.value("mcpservers"), self.config.settings.mcp_servers
        listed = given if isinstance(given, list) else [given]
        inline = [name for each in listed if isinstance(each, dict) for name in each]
        named = _names([each for each in listed if isinstance(each, str)])
        wanted, denied = _by_server(self.allowed), _by_server(self.denied)
        found = []
        for name in dict.fromkeys([*inline, *named, *wanted]):
            how = "`mcp` for the role, with a table under [mcp_servers] in agents.toml."
            is_denied = bool(denied.keys() & {name, "*"})
            may_use = not is_denied and (name in wanted or not self.is_listed)
            if name == _PLAYWRIGHT and name not in declared and may_use:
                self._browser()
                continue
            if name in inline:
                why = f"The box starts no program on a file's word. If you trust it, set {how}"
            elif name not in declared:
                why = f"The box has no server of that name. To give it one, set {how}"
            elif is_denied or (self.is_listed and not wanted.get(name)):
                why = "The file does not allow all its tools, and the box gives a server whole."
            else:
                found.append(name)
                self._keep(f"MCP server {name}", "The one that agents.toml declares.")
                continue
            self._leave(f"MCP server {name}", why)
        if found or ((self.is_listed or denied) and self._inherits("mcp")):
            self.made.table["mcp"] = found
        if self.is_native and self.is_listed:
            # Or it would have every server of the person's own Claude Code.
            self.argv.append("--strict-mcp-config")

    def _browser(self) -> None:
        what = f"MCP server {_PLAYWRIGHT}"
        try:
            programs.find(self.env)
        except programs.Lacking as lack:
            then = "Set `browser = true` for the role, and `pdx doctor` says what to install."
            self._leave(what, f"{lack.cause} {then}")
        else:
            self.made.table["browser"] = True
            self._keep(what, "It has the box's own browser, with all of that one's tools.")

    def _model(self) -> None:
        model, effort = (self.given.text(key).lower() for key in ("model", "effort"))
        first = self.on[0]
        own = f"It runs on {first.name}, with the model that agents.toml gives that."
        is_free = self.is_native and not (first.local or first.model)
        if model == "inherit":
            self._keep("model", "The box's own, since the file says inherit.")
        elif model and not is_free:
            self._leave(f"model {model}", own)
        elif _MODEL.fullmatch(model):
            self.harness["model"] = model
            self._keep("model", model)
        elif model:
            self._leave(f"model {model}", "It is not one of Claude's, so the role has the box's.")
        if is_free and effort in _EFFORTS:
            self.argv += ["--effort", effort]
            self._keep("effort", effort)
        elif effort:
            self._leave(
                f"effort {effort}", f"Use one of {', '.join(_EFFORTS)}." if is_free else own
            )

    def _the_rest(self) -> None:
        for key, (spelling, value) in self.given.fields.items():
            if key == "permissionmode" and not self.plans:
                why = "The gate decides each call, as it does for every role."
                self._leave(f"{spelling} {self.given.text(key)}", why)
            elif key in _LEFT:
                self._leave(spelling, _LEFT[key])
            elif key in ("description", "model", "effort") and not isinstance(value, str):
                self._leave(spelling, "It is not text.")
            elif key not in _READ:
                self._leave(spelling, "The box does not know this key.")


def _spelt(tool: Tool) -> Tool:
    return tool._replace(name=_KNOWN.get(tool.name.lower(), tool.name))


def _commands(tools: list[Tool]) -> list[str]:
    return [re.sub(r":\*$", " *", it.only) for it in tools if it.name == _SHELL and it.only]


def _names(value: Any) -> list[str]:
    listed = [value] if isinstance(value, str) else value
    words = (word for each in listed if isinstance(each, str) for word in each.split(","))
    return list(dict.fromkeys(filter(None, (word.strip() for word in words))))


def _by_server(tools: list[Tool]) -> dict[str, bool]:
    """Each MCP server that these name, and whether they name all of it."""
    found: dict[str, bool] = {}
    for tool in tools:
        if tool.name.startswith("mcp__"):
            server, _, part = tool.name.removeprefix("mcp__").partition("__")
            found[server] = found.get(server, False) or (part in ("", "*") and not tool.only)
    return found
