"""Whether a person typed this command, or a script ran it."""

import os
import sys
from itertools import takewhile

_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "fish")


def is_typed(reads_stdin: bool) -> bool:
    """Both ends are a terminal, and not one that a shell script passed on."""
    if os.environ.get("PITHOS_RUN_ID") or not (sys.stdout and sys.stdout.isatty()):
        return False
    return bool(reads_stdin or (sys.stdin and sys.stdin.isatty())) and not _parent_is_a_script()


def _parent_is_a_script() -> bool:
    import psutil

    try:
        program, *args = psutil.Process(os.getppid()).cmdline()
    except (psutil.Error, ValueError):
        return False
    flags = list(takewhile(lambda arg: arg.startswith(("-", "+")), args))
    # With -c the operand is a command line, and after --rcfile it is a prompt's start-up file.
    prompts = any(
        flag.endswith("file") or (not flag.startswith("--") and {"c", "i"} & set(flag))
        for flag in flags
    )
    return os.path.basename(program) in _SHELLS and len(args) > len(flags) and not prompts
