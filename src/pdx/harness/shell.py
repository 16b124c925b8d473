"""The shell that an agent's commands run in: bash, with the box's own commands within reach."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from pdx.domain.errors import HarnessError
from pdx.harness import environment
from pdx.harness.protocol import Assignment

if TYPE_CHECKING:
    from pdx.gate.shell.syntax import Statement

COMMANDS = ("pithos", "pdx", "pandora-spawn")
# In the run's directory, beside its prompt.
PRELUDE = "prelude.sh"
# Words that can run nothing: plain text, quotes and plain variables.
_INERT = re.compile(r"""(?:[^'"$`\\()<>]|\\.|\$\w|'[^']*'|"(?:[^"$`\\]|\\.|\$\w)*")*""", re.DOTALL)


def bash(env: Mapping[str, str]) -> str:
    """The gate reads each line as bash does. One on PATH is newer than the system's, if either."""
    found = shutil.which("bash", path=env.get("PATH")) or shutil.which("bash", path=os.defpath)
    if found is None:
        raise HarnessError("Agents run their commands in bash, which is not on PATH. Install it.")
    return os.path.abspath(found)


def prelude_file(assignment: Assignment, env: Mapping[str, str]) -> dict[Path, str]:
    """To be sourced before each command, after whatever the person's settings and files do."""
    first, names = shlex.quote(f"{assignment.paths.bin}:"), " ".join(COMMANDS)
    ours = environment.box_variables(assignment, env)
    lines = [
        f"unalias {names} 2>/dev/null || :",
        f"unset -f {names} 2>/dev/null || :",
        f"case ${{PATH-}} in {first}*) ;; *) export PATH={first}${{PATH:-{os.defpath}}};; esac",
        *(f"export {name}={shlex.quote(value)}" for name, value in ours.items()),
    ]
    return {assignment.files.dir / PRELUDE: "\n".join(lines) + "\n"}


def runs_only_the_box(line: str) -> bool:
    """Whether the line can start nothing but the box's own commands, and opens no file."""
    from pdx.gate.findings import Unclear
    from pdx.gate.shell.parse import parse

    try:
        block, sound = parse(line)
    except (Unclear, RecursionError):
        return False
    return sound and _is_the_box(block)


def _is_the_box(statement: "Statement") -> bool:
    from pdx.gate.shell.syntax import Block, Redirected, Simple

    if isinstance(statement, Block):
        return all(_is_the_box(each) for step in statement.steps for each in step.pipeline)
    if not isinstance(statement, Simple | Redirected):
        return False
    for each in statement.redirects:
        text = each.operator == "<<" and not re.search("[$`]", each.target)
        if not (text or each.operator == "<<'" or (each.operator, each.target) == (">&", "1")):
            return False
    if isinstance(statement, Redirected):
        return _is_the_box(statement.body)
    return (
        not statement.assignments
        and statement.words.partition(" ")[0] in COMMANDS
        and _INERT.fullmatch(statement.words) is not None
    )
