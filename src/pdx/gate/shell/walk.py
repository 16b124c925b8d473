"""Follows a line through every way that it could go, and hands each command to `programs`."""

import re
from dataclasses import replace

from pdx.config import logins
from pdx.gate import programs
from pdx.gate.budget import MOST_DEPTH, TooMuch, too_deep
from pdx.gate.call import Call, Inquiry
from pdx.gate.findings import Finding, Unclear
from pdx.gate.programs import builtins, toolchains
from pdx.gate.shell import syntax, zsh
from pdx.gate.shell.parse import parse
from pdx.gate.shell.patterns import BREAK
from pdx.gate.shell.state import SOME, TOOLCHAIN, UNKNOWN, State, distinct, known, shared
from pdx.gate.shell.words import PIPE, Expander
from pdx.gate.situation import Situation

_ASSIGNMENT = re.compile(r"(\w+)(\[.*?\])?(\+?)=(.*)", re.DOTALL)

# The states that a statement can end in, and what it prints.
Outcome = tuple[list[State], str]


class Walker(Inquiry):
    def __init__(self, where: Situation) -> None:
        super().__init__(where)
        self.calling: list[str] = []
        self.depth = 0
        self.parsed: dict[str, tuple[syntax.Block, bool]] = {}
        # Whether `exec` has given the shell itself some input, which any later command may read.
        self.input_replaced = False
        # The shell code being read.
        self.code = ""

    def start(self, cwd: str) -> State:
        where = self.where
        variables = {
            **dict.fromkeys(("USER", "LOGNAME", "UID", "HOSTNAME", "PITHOS_CAPABILITY"), SOME),
            **{name: value for name in logins.MOVED_BY if (value := where.env.get(name))},
            **{name: TOOLCHAIN for name in toolchains.VARIABLES if where.env.get(name)},
            **where.identity,
            "HOME": where.home,
            "TMPDIR": where.temp_dirs[0],
            "SHELL": "/bin/sh",
            "IFS": " \t\n",
            "PITHOS_SCOPE_ID": where.scope.id,
            "PDX_PROMPT_FILE": str(where.paths.run_files(where.run_id).prompt),
        }
        return State(cwd, variables)

    def line(self, code: str, cwd: str) -> None:
        self.code = code
        self.script(code, self.start(cwd), "")
        # A function that is never called here may be called by name from somewhere else.
        while self.uncalled:
            function, state = self.uncalled[0]
            self.invoke(function.name, [UNKNOWN], state, UNKNOWN)

    def script(self, code: str, state: State, stdin: str) -> Outcome:
        outer, self.code = self.code, code
        try:
            return self._script(code, state, stdin)
        finally:
            self.code = outer

    def _script(self, code: str, state: State, stdin: str) -> Outcome:
        try:
            if code not in self.parsed:
                self.parsed[code] = parse(code, self.budget)
        except Unclear as why:
            return self.unclear(str(why), state)
        except TooMuch as why:
            return self.too_much(why, state)
        block, whole = self.parsed[code]
        if not whole:
            self.unclear("it is not valid shell", state)
        return self.statement(block, state, stdin)

    def program(self, call: Call) -> None:
        programs.judge(call)

    def unclear(self, why: str, state: State, escapes: bool = False) -> Outcome:
        self.findings.append(Finding("unclear", why, code=self.code, escapes=escapes))
        return [replace(state, ok=None)], UNKNOWN

    def too_much(self, why: TooMuch, state: State) -> Outcome:
        """While time and steps are left, the rest is still read: it may hold a denial."""
        if self.budget.spent() or self.steps > self.budget.most_steps:
            raise why
        return self.unclear(str(why), state, escapes=True)

    def statement(self, node: syntax.Statement, state: State, stdin: str) -> Outcome:
        self.steps += 1
        self.budget.check()
        if self.steps > self.budget.most_steps:
            raise self.budget.too_many_steps()
        if self.depth > MOST_DEPTH:
            return self.too_much(too_deep(), state)
        self.depth += 1
        try:
            return self._statement(node, replace(state, ok=None), stdin)
        except Unclear as why:
            return self.unclear(str(why), state)
        except TooMuch as why:
            return self.too_much(why, state)
        finally:
            self.depth -= 1

    def _statement(self, node: syntax.Statement, state: State, stdin: str) -> Outcome:
        match node:
            case syntax.Simple():
                return self.simple(node, state, stdin)
            case syntax.Block():
                states, printed = self.block(node, state, stdin)
                return [state] if node.subshell else states, printed
            case syntax.Redirected():
                stdin, files = self.redirect(node.redirects, state, stdin)
                states, printed = self.statement(node.body, state, stdin)
                return states, self.deliver(printed, files)
            case syntax.Maybe():
                states, printed = self.statement(node.body, state, stdin)
                return distinct([state, *states]), printed and UNKNOWN
            case syntax.Negated():
                states, printed = self.statement(node.body, state, stdin)
                return [replace(s, ok=None) for s in states], printed
            case syntax.Loop():
                return self.loop(node, state, stdin)
            case syntax.Function():
                if node not in self.functions.setdefault(node.name, []):
                    self.functions[node.name].append(node)
                    self.uncalled.append((node, state))
            case syntax.Expression():
                tested = self.expander(state, stdin).value(node.text)
                builtins.check_subscripts(Call(self, [], state, stdin), tested)
                for name in re.findall(r"(\w+)\s*(?:\+\+|--|[-+*/]?=(?!=))", node.text):
                    state = state.set(name, SOME) if node.text.startswith("((") else state
        return [state], ""

    def block(self, block: syntax.Block, state: State, stdin: str) -> Outcome:
        states, printed = [state], ""
        for step in block.steps:
            skips = {"&&": False, "||": True}.get(step.joint)
            taking = [s for s in states if skips is None or s.ok is not skips]
            after = (
                []
                if skips is None
                else [replace(s, ok=skips) for s in states if s.ok in (None, skips)]
            )
            outputs = set()
            # A step that seems unreachable is judged all the same.
            for start in distinct([replace(s, ok=None) for s in taking or states or [state]]):
                ends, output = self.pipeline(step.pipeline, start, stdin)
                after += ends if taking else []
                outputs.add(output)
            output = outputs.pop() if len(outputs) == 1 else UNKNOWN
            printed += output if step.joint != "||" or not output else UNKNOWN
            printed = self.kept(printed)
            states = distinct(after)
        return states, printed

    def pipeline(self, parts: tuple[syntax.Statement, ...], state: State, stdin: str) -> Outcome:
        states = [state]
        for part in parts:
            states, stdin = self.statement(part, state, stdin)
        # In zsh the last part runs in this shell; in bash none does.
        return states if len(parts) == 1 else [state, *(replace(s, ok=None) for s in states)], stdin

    def loop(self, loop: syntax.Loop, state: State, stdin: str) -> Outcome:
        states, printed = [state], ""
        if loop.variable:
            values = self.expander(state, stdin).words(loop.values)
            for value in values or [SOME]:
                ends = []
                for start in states:
                    after, output = self.leavable(loop.body, start.set(loop.variable, value), stdin)
                    ends += [replace(s, ok=None).set(loop.variable, UNKNOWN) for s in after]
                    printed = self.kept(printed + output)
                states = distinct(ends) or states
            return states, printed
        if _spawns_for_ever(loop.body):
            self.findings.append(Finding("fork-bomb"))
        # Twice as it is, then once more knowing only what those rounds left unchanged.
        for last in (False, False, True):
            before = states
            for start in [shared(states)] if last else states:
                after, printed = self.leavable(loop.body, start, stdin)
                states = distinct([*states, *(replace(s, ok=None) for s in after)])
            if states == before:
                break
        return states, printed and UNKNOWN

    def leavable(self, body: syntax.Block, state: State, stdin: str) -> Outcome:
        """The body of a loop or a function, which can also end at a `break` or a `return`."""
        earlier = len(self.jumps)
        states, printed = self.statement(body, state, stdin)
        return distinct([*states, *self.jumps[earlier:]]), printed

    def expander(self, state: State, stdin: str) -> Expander:
        return Expander(
            state,
            lambda code, fed: self.script(code, state, UNKNOWN if fed else stdin)[1],
            self.budget,
            self.where.sees,
        )

    def simple(self, node: syntax.Simple, state: State, stdin: str) -> Outcome:
        inherited = UNKNOWN if self.input_replaced else stdin
        argv = self.expander(state, inherited).words(node.words)
        stdin, files = self.redirect(node.redirects, state, inherited)
        self.input_replaced |= argv[-1:] == ["exec"] and stdin not in ("", inherited)
        call = Call(self, argv, state, stdin)
        for text in node.assignments:
            self.assign(call, text, lasting=not argv)
        if not argv:
            # `$(<FILE)` is what the file holds.
            reads = [each.operator for each in node.redirects] == ["<"]
            printed = stdin if reads else UNKNOWN if node.redirects else ""
            return [call.state], self.deliver(printed, files)
        states: list[State] = []
        if argv[0] in self.functions:
            states, call.output = self.invoke(argv[0], argv[1:], call.state, stdin)
        # The definition may be on a branch that is not taken, so a real program counts too.
        if argv[0] not in self.functions or programs.is_known(argv[0]):
            programs.judge(call)
            states += [state] if call.ends is None else call.ends
        for name in (re.split(r"\W", text)[0] for text in node.assignments):
            states = [end.set(name, state.get(name)) for end in states]
        return distinct(states), self.deliver(call.output, files)

    def assign(self, call: Call, text: str, lasting: bool) -> None:
        found = _ASSIGNMENT.fullmatch(text)
        if not found:
            raise Unclear(f"{text} is not a plain assignment")
        name, index, appends, raw = found.groups()
        expander = self.expander(call.state, call.stdin)
        if raw.startswith("("):
            value = BREAK.join(expander.words(raw[1:-1]))
        else:
            value = expander.value(raw)
        if index or appends:
            expander.document(index or "")
            value = UNKNOWN if index or raw.startswith("(") else call.state.get(name) + value
        call.state = builtins.assign(call, name, value, exported=not lasting)

    def invoke(self, name: str, arguments: list[str], state: State, stdin: str) -> Outcome:
        self.uncalled = [each for each in self.uncalled if each[0].name != name]
        if name in self.calling:
            texts = [f.text for caller in self.calling for f in self.functions[caller]]
            if any(re.search(r"(?<![|&>])[|&](?![|&>])", text) for text in texts):
                self.findings.append(Finding("fork-bomb", name))
            return self.unclear(f"{name} calls itself", state)
        self.calling.append(name)
        states, printed = [], ""
        for function in list(self.functions[name]):
            inner = replace(state, arguments=tuple(arguments))
            ends, printed = self.leavable(function.body, inner, stdin)
            states += [replace(end, arguments=state.arguments) for end in ends]
        self.calling.pop()
        return distinct(states) or [state], printed

    def redirect(
        self, redirects: tuple[syntax.Redirect, ...], state: State, stdin: str
    ) -> tuple[str, list[tuple[str, bool]]]:
        """Judge them. Returns the input, and each file that is written, with if it is appended."""
        expander, shell = self.expander(state, stdin), Call(self, [], state, stdin)
        files = []
        # What reading each descriptor gives. The empty name is the standard input.
        inputs = {"": stdin}
        for redirect in redirects:
            operator, text, descriptor = redirect.operator, redirect.target, redirect.descriptor
            if zsh.clobbers(operator, text):
                shell.flag("unclear", f"only zsh has `{operator}!`. In bash, write `{operator}`")
            if operator == "<<<":
                inputs[descriptor] = expander.value(text) + "\n"
            elif operator.startswith("<<"):
                inputs[descriptor] = expander.document(text) if operator == "<<" else text
            for target in () if operator.startswith("<<") else expander.words(text):
                if operator.endswith("&") and re.fullmatch(r"\d*-?", target):
                    if operator == "<&" or descriptor:
                        inputs[descriptor] = inputs.get(target.lstrip("0"), UNKNOWN)
                elif operator.startswith("<"):
                    shell.touch("read", target)
                    inputs[descriptor] = replace(shell, stdin=inputs[""]).contents(target)
                elif not target.startswith(PIPE):
                    shell.touch("write", target)
                    files.append((shell.resolve(target), ">>" in operator))
        return inputs[""], files

    def deliver(self, printed: str, files: list[tuple[str, bool]]) -> str:
        """Remember what went into files, in case the line goes on to run one."""
        for path, appends in files:
            if known(path) and not path.startswith("/dev/"):
                before = self.written.get(path, "") if appends else ""
                self.written[path] = self.kept(before + printed)
        return printed


def _spawns_for_ever(body: syntax.Block) -> bool:
    """`while true; do job & done`, with nothing else to slow or end it."""
    parts = [step.pipeline[0] for step in body.steps]
    jobs = [isinstance(part, syntax.Block) and part.background for part in parts[1:]]
    endless = parts[:1] in ([syntax.Simple(words=":")], [syntax.Simple(words="true")])
    return endless and bool(jobs) and all(jobs)
