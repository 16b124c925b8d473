"""Skills, for agents that cannot be given a folder of them: the prompt lists each, to be read."""

from collections.abc import Sequence
from pathlib import Path

from pdx.domain.errors import Invalid
from pdx.domain.text import one_line
from pdx.harness import logs
from pdx.harness.homes.plan import small_file
from pdx.system.text import decode

_HEADING = "# Skills\n\nWhen one of these fits your work, `cat` its file first, and follow it."


def listing(skills: Sequence[Path]) -> str:
    lines = [f"- {each.name}, in {each / 'SKILL.md'}: {_description(each)}" for each in skills]
    return "\n".join([f"{_HEADING}\n", *lines]) if lines else ""


def _description(skill: Path) -> str:
    from pdx.config.files import front_matter

    try:
        fields, _ = front_matter.split(
            decode(small_file(skill / "SKILL.md"), skill.name), skill.name
        )
    except Invalid:
        return ""
    return one_line(logs.string(fields.get("description")), 1024)
