"""The skills that the user dir holds now."""

from dataclasses import dataclass
from pathlib import Path

from pdx.config import limits
from pdx.config.agents import audiences
from pdx.config.agents.audiences import MANIFEST, Audience
from pdx.config.agents.changes import Change
from pdx.config.files import front_matter
from pdx.config.load import Config
from pdx.domain.errors import ConfigError, Invalid
from pdx.domain.text import one_line
from pdx.system.paths import Paths
from pdx.system.text import encoding_of, start_of

LONGEST_DESCRIPTION = 1024


@dataclass(frozen=True)
class Skill:
    name: str
    folder: Path
    # Of its SKILL.md.
    text: str
    description: str
    audience: Audience | None
    # What may keep it from working.
    problem: str | None


def every(paths: Paths) -> list[Skill]:
    return [read(folder) for folder in audiences.folders(paths)]


def strays(paths: Paths) -> list[str]:
    """What lies among the skills and is none, such as a link to nothing, or a lone file."""
    found = {each.name for each in paths.skills.glob("[!.]*")}
    return sorted(found - {each.name for each in audiences.folders(paths)})


def read(folder: Path) -> Skill:
    from pdx.config.files.toml_file import read_text

    text, description, audience, problem = "", "", None, None
    try:
        text = read_text(folder / MANIFEST, limits.in_force().config_bytes) or ""
        description = one_line(description_in(text, str(folder / MANIFEST)), LONGEST_DESCRIPTION)
        if not encoding_of(start_of(folder / MANIFEST, 4)).startswith("utf-8"):
            problem = f"{folder / MANIFEST} is not UTF-8, which harnesses expect. Save it as UTF-8."
    except (ConfigError, Invalid) as error:
        problem = error.message
    try:
        audience = audiences.read(folder)
    except ConfigError as error:
        problem = error.message
    return Skill(folder.name, folder, text, description, audience, problem)


def description_in(text: str, what: str) -> str:
    description = front_matter.split(text, what)[0].get("description")
    if not isinstance(description, str) or not description.strip():
        raise Invalid(
            f"{what} has no description, by which a model knows when to use it. Start it with "
            "the lines `---`, `name: NAME`, `description: When to use it.` and `---`."
        )
    return description


def mentions(config: Config, name: str) -> list[Change]:
    """The lines of agents.toml that name a skill."""
    return [each for each in config.settings.changes if each.key == "skills" and name in each.items]
