"""Skills, for agents that cannot be given a folder of them: the prompt lists each, to be read."""

import re
from collections.abc import Sequence
from pathlib import Path

from pdx.domain.text import one_line
from pdx.harness.homes.plan import small_file

_HEADING = "# Skills\n\nWhen one of these fits your work, `cat` its file first, and follow it."
_FRONT_MATTER = re.compile(r"---\s*\n(.*?)\n---", re.DOTALL)
# With the indented lines that carry it on.
_DESCRIPTION = re.compile(r"^description:[ \t]*(?:[>|][+-]?)?(.*(?:\n[ \t]+.*)*)", re.MULTILINE)


def listing(skills: Sequence[Path]) -> str:
    lines = [f"- {each.name}, in {each / 'SKILL.md'}: {_description(each)}" for each in skills]
    return "\n".join([f"{_HEADING}\n", *lines]) if lines else ""


def _description(skill: Path) -> str:
    front = _FRONT_MATTER.match(small_file(skill / "SKILL.md").decode("utf-8-sig", "replace"))
    found = front and _DESCRIPTION.search(front[1])
    return one_line(" ".join(found[1].split()).strip("\"'"), 1024) if found else ""
