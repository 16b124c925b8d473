"""Patches that name their own files, which a harness takes as a tool call or as a command."""

import re

from pdx.config.harnesses import gather
from pdx.gate.call import Call
from pdx.gate.programs.registry import knows
from pdx.gate.shell.state import exact

PATCHERS = gather(lambda each: each.tools.patchers)
_NAMES_A_FILE = re.compile(r"\s*\*\*\* (Add File|Update File|Delete File|Move to):(.*)", re.I)


def files(patch: str) -> list[tuple[str, bool]]:
    """Each path, and whether the patch deletes it."""
    found = filter(None, map(_NAMES_A_FILE.match, patch.split("\n")))
    return [(each[2].strip(), each[1].lower() == "delete file") for each in found]


def apply(call: Call, patch: str) -> None:
    named = files(patch)
    if not named or not exact(patch):
        call.flag("unclear", "the files of its patch are not known")
    for path, is_deleted in named:
        call.touch("delete" if is_deleted else "write", path)


@knows(" ".join(PATCHERS))
def _as_a_command(call: Call) -> None:
    apply(call, call.args[0] if call.args else call.stdin)
