"""The shell's own commands, which change its directory and its variables."""

import os
import re
from dataclasses import replace

from pdx.gate.call import Call, options
from pdx.gate.programs.registry import always, knows
from pdx.gate.shell.state import ELSEWHERE, JOB, SOME, UNKNOWN, State, distinct, known
from pdx.gate.shell.words import unescape

# Programs run the value of these as a command.
_COMMANDS = re.compile(
    r"(GIT_|GH_|MAN)?PAGER|(GIT_|GIT_SEQUENCE_)?EDITOR|VISUAL|BROWSER|GIT_SSH(_COMMAND)?"
    r"|(GIT|SSH|SUDO)_ASKPASS|GIT_EXTERNAL_DIFF|GIT_PROXY_COMMAND|PROMPT_COMMAND|RSYNC_RSH"
)
# These change what later commands mean.
_TWISTS = re.compile(
    r"LD_PRELOAD|LD_AUDIT|DYLD_INSERT_LIBRARIES|BASH_ENV|CDPATH|GLOBIGNORE|PS4|LESSOPEN|BASH_FUNC.*"
    r"|GIT_CONFIG_(COUNT|PARAMETERS)|GIT_EXEC_PATH|TAR_OPTIONS|BASH_(CMDS|ALIASES)"
)


def assign(call: Call, name: str, value: str, exported: bool = True) -> State:
    """The state with a variable set."""
    state = call.state
    check_subscripts(call, name, value)
    if name == "PITHOS_RUN_ID" and value != call.where.run_id:
        call.flag("identity", "it changes PITHOS_RUN_ID")
    elif _COMMANDS.fullmatch(name):
        call.shell(value, stdin=UNKNOWN)
    elif _TWISTS.fullmatch(name) or not known(name):
        call.flag("unclear", f"{name} changes what later commands do")
    elif name in ("DESTDIR", "CARGO_TARGET_DIR", "GOBIN") and exported:
        call.touch("fill", value)
    # PATH and its like come from the environment, so they are exported already.
    new = name not in state.variables and not name.endswith(("PATH", "HOME"))
    private = state.private - {name} if exported else state.private | ({name} if new else set())
    return replace(state.set(name, value), private=private)


def check_subscripts(call: Call, *texts: str) -> None:
    """Arithmetic runs a substitution in an array's subscript, even one that was quoted."""
    if any(re.search(r"\w\[[^]\n]{0,200}(\$\(|`)", text) for text in texts):
        call.flag("unclear", "an array's subscript holds a command")


@knows(": true false test [ wait sleep shopt umask ulimit jobs disown hash type times")
@knows("return break continue fg bg dirs help clear reset sync tput stty history")
def _inert(call: Call) -> None:
    call.output = {"jobs": JOB, "type": UNKNOWN, "dirs": UNKNOWN}.get(call.name, "")
    check_subscripts(call, *call.args)
    if call.name == "hash" and options(call.args).has("-p"):
        call.flag("unclear", "it gives a program another name")
    if call.name in ("return", "break", "continue"):
        # What follows is skipped, so the state here may be the one that lasts.
        call.inquiry.jumps.append(call.state)


always("unclear", "enable bind fc complete compgen")


@knows("alias")
def _alias(call: Call) -> None:
    for arg in call.args:
        if "=" in arg:
            call.flag("unclear", "an alias changes what later commands do")
            call.shell(arg.partition("=")[2])


@knows("exit logout")
def _exit(call: Call) -> None:
    call.ends, call.output = [], ""


@knows("cd pushd popd")
def _cd(call: Call) -> None:
    state, operands = call.state, options(call.args).operands
    target = operands[0] if operands else state.get("HOME") if call.name == "cd" else UNKNOWN
    # In zsh, `cd OLD NEW` swaps one part of the directory's path for another.
    target = UNKNOWN if operands[1:] else target
    pushed = (*state.pushed, state.cwd) if call.name == "pushd" else state.pushed
    if call.name == "popd":
        target, pushed = pushed[-1] if pushed and not call.args else UNKNOWN, pushed[:-1]
    target = state.get("OLDPWD") if target == "-" else target
    # Plain `cd` takes `..` from the path as it was typed, and `cd -P` from the real one.
    typed = os.path.join(state.cwd, target)
    logical = os.path.normpath(typed)
    physical = "-P" in call.args or not known(typed) or typed.startswith(ELSEWHERE)
    real = call.resolve(target if physical else logical)
    variables = {name: value for name, value in state.variables.items() if name != "PWD"}
    cwd = real if physical else logical
    moved = replace(state, cwd=cwd, variables=variables, pushed=pushed, ok=True)
    call.ends, call.output = [moved.set("OLDPWD", state.cwd)], ""
    # A script on disk has been run before, so its directories are taken to be there.
    if not (call.inquiry.in_script or real in call.inquiry.made or os.path.isdir(real)):
        call.ends.append(replace(state, ok=False))


@knows("pwd")
def _pwd(call: Call) -> None:
    call.output = call.state.cwd + "\n"


@knows("export declare typeset local readonly unset")
def _declare(call: Call) -> None:
    parsed = options(call.args)
    before, exported = call.state, call.name == "export" or parsed.has("-x")
    for operand in parsed.operands:
        name, equals, value = operand.partition("=")
        if call.name == "unset" or (call.name == "export" and parsed.has("-n")):
            call.state = assign(call, name, " \t\n" if name == "IFS" else "")
        elif parsed.has("-n"):
            call.flag("unclear", f"{name} is made another name for a variable")
        elif equals:
            odd = name.endswith("+") or value.startswith("(") or parsed.has("-i -l -u")
            check_subscripts(call, value)
            call.state = assign(call, name.rstrip("+"), UNKNOWN if odd else value, exported)
        elif exported:
            call.state = replace(call.state, private=call.state.private - {name})
    call.ends = [call.state]
    if call.name == "local":
        call.inquiry.jumps.append(before)
    if not parsed.operands:
        call.output = UNKNOWN


@knows("read mapfile readarray getopts let")
def _read(call: Call) -> None:
    parsed = options(call.args, "-d -n -N -p -t -u -a -C" if call.name == "read" else "-C")
    names = [*parsed.operands, *parsed.values("-a")] or ["REPLY"]
    whole = call.name == "read" and len(names) == 1 and not parsed.has("-n -N -u -a")
    lines = call.stdin.split("\n") if whole and known(call.stdin) else [UNKNOWN]
    values = [line.strip() for line in lines if line] or [""]
    if parsed.has("-C"):
        call.flag("unclear")
    check_subscripts(call, *names)
    call.ends = []
    for value in [SOME] if call.name == "let" else values:
        for name in names:
            call.state = assign(call, re.split(r"\W", name)[0], value, exported=False)
        call.ends.append(call.state)
    call.ends, call.output = distinct(call.ends), ""


@knows("set shift")
def _set(call: Call) -> None:
    call.output = "" if call.args else UNKNOWN
    if call.name == "shift":
        rest = call.state.arguments[1:] if not call.args else (UNKNOWN,)
        open_ended = not all(map(known, call.state.arguments))
        call.ends = [replace(call.state, arguments=(UNKNOWN,) if open_ended else rest)]
    elif "--" in call.args or (call.args and call.args[0][:1] not in "-+"):
        call.ends = [replace(call.state, arguments=tuple(options(call.args, "-o").operands))]


@knows("echo")
def _echo(call: Call) -> None:
    args = call.args
    while args and re.fullmatch(r"-[neE]+", args[0]):
        args = args[1:]
    call.output = unescape(" ".join(args)) + ("" if "-n" in call.args[:1] else "\n")


@knows("printf")
def _printf(call: Call) -> None:
    parsed = options(call.args, "-v", stop=True)
    template, *values = parsed.operands or [""]
    pieces = unescape(template).split("%s")
    call.output = UNKNOWN
    if not any("%" in piece for piece in pieces):
        slots = len(pieces) - 1
        rounds = [values[at : at + slots] for at in range(0, len(values), slots)] if slots else []
        printed = (
            piece + "".join(chunk[index : index + 1])
            for chunk in rounds or [[]]
            for index, piece in enumerate(pieces)
        )
        call.output = "".join(call.inquiry.budget.gather(printed))
    elif re.fullmatch(r"([\w.-]|%0?\d*d)+", template):
        call.output = SOME
    for name in parsed.values("-v"):
        call.ends = [assign(call, name, call.output, exported=False)]


@knows("eval")
def _eval(call: Call) -> None:
    call.ends = call.shell(" ".join(call.args[1:] if call.args[:1] == ["--"] else call.args))


@knows("trap")
def _trap(call: Call) -> None:
    operands = options(call.args).operands
    if len(operands) > 1 and operands[0] != "-":
        call.shell(operands[0])
