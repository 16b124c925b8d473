"""Spellings with which zsh writes somewhere else than bash does.

A run's shell is bash, but a line can start zsh, and its author may have meant zsh.
"""

import re

# `=ls` is the program's path. `$A:h`, `$~A` and `$A[1,-5]` each change the value of A.
_EXPANDS = re.compile(
    r"^=[A-Za-z][\w.+-]*$|:(h\d*|[acAPrt]|g?s)([/:]|$)|\$[~=^]+\w|\[-?\d+,-?\d+\]"
)


def expands(path: str) -> bool:
    return _EXPANDS.search(path) is not None


def clobbers(operator: str, target: str) -> bool:
    """`>! FILE` writes FILE in zsh. In bash it writes a file named `!`."""
    return ">" in operator and target.startswith("!")
