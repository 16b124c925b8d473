"""Whether a person typed this command, or a script ran it."""

import os
import sys
from itertools import takewhile

_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "fish")
# Each runs the one command that follows it on the line.
_LAUNCHERS = ("uv", "uvx", "time", "timeout")


def is_typed(reads_stdin: bool) -> bool:
    """Both ends are a terminal, and not one that a script passed on."""
    if os.environ.get("PITHOS_RUN_ID") or not (sys.stdout and sys.stdout.isatty()):
        return False
    return bool(reads_stdin or (sys.stdin and sys.stdin.isatty())) and not _is_in_a_script()


def _is_in_a_script() -> bool:
    """A prompt gives each command a process group. A script, in any language, shares its own."""
    import psutil

    try:
        # This fails for a process that was detached from the terminal that it writes to.
        os.tcgetpgrp(sys.stdout.fileno())
    except OSError:
        return True
    try:
        for parent in psutil.Process().parents():
            program, *args = parent.cmdline()
            name = os.path.basename(program).removeprefix("-")
            if name in _SHELLS and _runs_a_file(args):
                return True
            if os.getpgid(parent.pid) != os.getpgrp():
                return False
            if name not in (*_SHELLS, *_LAUNCHERS):
                return True
    except (psutil.Error, OSError, ValueError):
        pass
    return False


def _runs_a_file(args: list[str]) -> bool:
    flags = list(takewhile(lambda arg: arg.startswith(("-", "+")), args))
    # With -c the operand is a command line, and after --rcfile it is a prompt's start-up file.
    prompts = any(
        flag.endswith("file") or (not flag.startswith("--") and {"c", "i"} & set(flag))
        for flag in flags
    )
    return len(args) > len(flags) and not prompts
