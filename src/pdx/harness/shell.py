"""The shell that an agent's commands run in: bash, with the box's own commands within reach."""

import os
import re
import shlex
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from pdx.domain.errors import HarnessError
from pdx.harness import environment
from pdx.harness.protocol import Assignment
from pdx.system.files import private_dir, write_atomic
from pdx.system.paths import RunFiles

if TYPE_CHECKING:
    from pdx.gate.shell.syntax import Statement

COMMANDS = ("pithos", "pdx", "pandora-spawn")
# In the run's directory, beside its prompt.
PRELUDE = "prelude.sh"
# A function of the prelude. It runs, once, a line that the hook stored in the run's directory, and
# then ends the shell.
STORED_LINE = "pdx_line"
_LINES = "lines"
_PLAIN = re.compile(r"[\w ./:=@,-]*")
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
    first, names = shlex.quote(f"{assignment.bin}:"), " ".join(COMMANDS)
    ours = environment.box_variables(assignment, env)
    stored = shlex.quote(f"{assignment.files.dir / _LINES}/") + '"${1##*/}"'
    # A confined run cannot write its directory, and a second go would be confined as well.
    used_up = "" if assignment.confined else f" && /bin/rm {stored}"
    lines = [
        f"unalias {names} 2>/dev/null || :",
        f"unset -f {names} 2>/dev/null || :",
        f"case ${{PATH-}} in {first}*) ;; *) export PATH={first}${{PATH:-{os.defpath}}};; esac",
        *(f"export {name}={shlex.quote(value)}" for name, value in ours.items()),
        f'{STORED_LINE}() {{ local it; it=$(<{stored}){used_up} && eval "$it"; exit; }}',
    ]
    return {assignment.files.dir / PRELUDE: "\n".join(lines) + "\n"}


def box_commands(line: str) -> list[str] | None:
    """The line's commands. None unless it can start only the box's own, and opens no file."""
    from pdx.gate.findings import Unclear
    from pdx.gate.shell.parse import parse

    try:
        block, sound = parse(line)
        return list(_box_commands(block)) if sound else None
    except (Unclear, RecursionError, _Foreign):
        return None


def past_sandbox(files: RunFiles, line: str, their_rules: Sequence[str]) -> str | None:
    """What to run in place of a line of the box's commands that a sandbox would not let out.

    A harness lets out only plain words. A line that a person's rule names is left for it to judge.
    """
    commands = None if _PLAIN.fullmatch(line) else box_commands(line)
    if not commands or any(matches(each, rule) for each in commands for rule in their_rules):
        return None
    name = uuid.uuid4().hex
    write_atomic(private_dir(files.dir / _LINES) / name, line)
    # What follows never runs. It is for the rules that we cannot read, such as an organisation's.
    return " && ".join([f"{STORED_LINE} {name}", *map(_in_plain_words, commands)])


def _in_plain_words(command: str) -> str:
    return " ".join(re.sub(r"(?a)[^\w./:=@,-]", "_", word[:80]) for word in shlex.split(command))


def matches(command: str, rule: str) -> bool:
    """Only `*` is special, and an ending of ` *` matches the bare command too."""
    glob = re.sub(r"[\[?]", r"[\g<0>]", rule)
    return fnmatchcase(command, glob) or fnmatchcase(f"{command} ", glob)


class _Foreign(Exception):
    pass


def _box_commands(statement: "Statement") -> Iterator[str]:
    from pdx.gate.shell.syntax import Block, Redirected, Simple

    if isinstance(statement, Block):
        for step in statement.steps:
            for part in step.pipeline:
                yield from _box_commands(part)
        return
    if not isinstance(statement, Simple | Redirected):
        raise _Foreign
    for each in statement.redirects:
        text = each.operator == "<<" and not re.search("[$`]", each.target)
        if not (text or each.operator == "<<'" or (each.operator, each.target) == (">&", "1")):
            raise _Foreign
    if isinstance(statement, Redirected):
        yield from _box_commands(statement.body)
        return
    ours = statement.words.partition(" ")[0] in COMMANDS
    if statement.assignments or not ours or not _INERT.fullmatch(statement.words):
        raise _Foreign
    yield statement.words
