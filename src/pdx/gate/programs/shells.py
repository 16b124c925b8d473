"""Shells, and the scripts that they run."""

import os
import re
from dataclasses import replace
from io import TextIOWrapper
from pathlib import Path

from pdx.gate import places
from pdx.gate.budget import TooMuch
from pdx.gate.call import Call
from pdx.gate.programs.registry import knows
from pdx.gate.shell.state import SOME, UNKNOWN, State, known
from pdx.gate.shell.words import PIPE
from pdx.gate.situation import within
from pdx.system import untrusted

_MOST_BYTES = 32_000
_SHEBANG = re.compile(r"#!\s*(?:\S*/env\s+(?:-S\s+)?)?(\S+)")
_SETS_UP_TOOLS = re.compile(r"/(bin/activate|\.cargo/env|nvm\.sh|conda\.sh|sdkman-init\.sh)$")
_PROFILES = re.compile(r"/\.(bashrc|profile|bash_profile|zshrc)$")
# A project's scripts are full of things that only running them would tell.
_TOLERATED = ("unclear", "unknown-program", "kill")


@knows("sh bash zsh dash ksh ash mksh fish csh tcsh rbash")
def _shell(call: Call) -> None:
    args, letters = call.args, ""
    while args and args[0][:1] in ("-", "+") and args[0]:
        flag, args = args[0], args[1:]
        if flag in ("--", "-"):
            break
        if flag in ("--rcfile", "--init-file") and args:
            script_file(call, args[0], call.state)
        letters += flag[1:] if re.fullmatch(r"-\w+", flag) else "c" if flag == "--command" else ""
        if re.fullmatch(r"[-+]\w*[oO]|--rcfile|--init-file", flag):
            args = args[1:]
    hidden = dict.fromkeys(call.state.private, UNKNOWN)
    inherited = {**call.state.variables, **hidden, "IFS": " \t\n"}
    state = replace(call.state, variables=inherited, arguments=tuple(args[1:]))
    if "c" in letters:
        call.shell(
            args[0] if args else UNKNOWN,
            replace(state, arguments=tuple(args[2:])).set("0", "".join(args[1:2]) or call.name),
        )
    elif letters == "n":
        call.touch("read", *args[:1])
    elif args and "s" not in letters:
        script_file(call, args[0], state)
    else:
        call.shell(call.stdin, replace(state, arguments=tuple(args)), UNKNOWN)


@knows("source .")
def _source(call: Call) -> None:
    for spelling in call.args[:1]:
        usual = _SETS_UP_TOOLS.search(f"/{spelling}") or _PROFILES.search(spelling)
        if not usual or call.resolve(spelling) in call.inquiry.written:
            given = tuple(call.args[1:]) or call.state.arguments
            ends = script_file(call, spelling, replace(call.state, arguments=given))
            call.ends = [replace(end, arguments=call.state.arguments) for end in ends]


def fresh_code(call: Call, spelling: str) -> str | None:
    """The code in a file, if this same call makes it. Asks about one from elsewhere."""
    path = call.resolve(spelling)
    if spelling.startswith(PIPE) or spelling == "-" or places.STREAMS.fullmatch(path):
        return call.contents(spelling)
    if path in call.inquiry.written or not known(path):
        return call.contents(spelling)
    call.touch("read", spelling)
    where = call.where
    if call.inquiry.downloads and not os.path.exists(path):
        call.unseen_code()
    elif not within(path, where.root) and not places.is_scratch(path, where):
        call.from_skill = where.in_a_skill(path)
        if not call.from_skill:
            call.flag("unknown-program", f"{path} is outside the scope")
    return None


def script_file(call: Call, spelling: str, state: State) -> list[State]:
    code = fresh_code(call, spelling)
    if code is not None:
        return call.shell(code, state.set("0", spelling), UNKNOWN)
    return _stored_script(call, spelling, state) or [state]


def executable(call: Call, spelling: str) -> bool:
    """A file that is run by its path. Returns whether it is a script."""
    code = fresh_code(call, spelling)
    shebang = _SHEBANG.match(_read(call, call.resolve(spelling)) if code is None else code)
    state = replace(call.state, arguments=tuple(call.args))
    if code is None:
        if shebang and shebang[1].endswith("sh"):
            _stored_script(call, spelling, state)
    elif shebang and not shebang[1].endswith("sh"):
        call.run([os.path.basename(shebang[1]), *call.argv])
    elif code != SOME:
        call.shell(code, state, UNKNOWN)
    return bool(shebang)


def _stored_script(call: Call, spelling: str, state: State) -> list[State]:
    """Judge a script on disk for what it plainly does."""
    inquiry, path = call.inquiry, call.resolve(spelling)
    if path in inquiry.scripts:
        return []
    inquiry.scripts.add(path)
    start, before = len(inquiry.findings), inquiry.in_script
    uncalled = list(inquiry.uncalled)
    inquiry.in_script = True
    state = state.set("0", path).set("BASH_SOURCE", path)
    try:
        ends, _ = inquiry.script(_read(call, path), state, UNKNOWN)
    except TooMuch:
        # A script with more branches than the gate follows is only unclear.
        inquiry.budget.check()
        ends = []
    finally:
        inquiry.in_script, inquiry.uncalled = before, uncalled
        inquiry.scripts.remove(path)
        inquiry.findings[start:] = [
            replace(found, detail=f"{found.detail}, in {spelling}".removeprefix(", "))
            for found in inquiry.findings[start:]
            if found.rule not in _TOLERATED
            # Loading the project's own .env is what such a script is for.
            and not (found.rule == "credentials" and within(found.path or "", call.where.root))
        ]
    call.output = UNKNOWN
    return ends


def _read(call: Call, path: str) -> str:
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _MOST_BYTES:
            return ""
        if not call.where.sees(path):
            return ""
        # A confined run may swap it for a link meanwhile.
        with untrusted.open_file(Path(path), anywhere=bool(call.where.confinement)) as file:
            return TextIOWrapper(file, "utf-8", "replace").read(_MOST_BYTES)
    except OSError:
        return ""
