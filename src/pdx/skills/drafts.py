"""The files that a new or better skill comes to, before anyone has approved them."""

import re
from collections.abc import Sequence

from pdx.config.agents import audiences
from pdx.config.agents.audiences import MANIFEST, Audience
from pdx.config.files import front_matter
from pdx.config.load import effective
from pdx.domain.errors import Invalid
from pdx.domain.text import nearest, one_line
from pdx.skills import catalogue
from pdx.system.paths import Paths

# What every harness takes.
_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*")
# A harness may run such a command, or attach such a file, as it loads the skill.
_ACTS = re.compile(
    r"(?<![\w`])!`[^`]*`|(?:```|~~~)!.*?(?:```|~~~|\Z)|(?<!\S)@\"?[~/.]\S*", re.DOTALL
)
_HEADING = "# Who gets this skill. With no `repos`, these roles get it everywhere.\n"


def files_of(
    paths: Paths, name: str, text: str, *, repo: str | None, roles: Sequence[str]
) -> dict[str, str]:
    """By their paths in the user dir. With no `repo`, the skill is for every scope."""
    config, folder = effective(paths), paths.skills / name
    exists = folder in audiences.folders(paths) and folder.name == name
    if not (exists or _NAME.fullmatch(name)):
        raise Invalid(
            f"{name!r} cannot name a skill. Use up to 64 small letters, digits and single "
            "hyphens, as in run-the-linter."
        )
    before = catalogue.read(folder).text if exists else ""
    _check_front_matter(name, text, before)
    if acts := sorted(set(_ACTS.findall(text)) - set(_ACTS.findall(before))):
        raise Invalid(
            f"The skill has {one_line(acts[0], 60)!r}, which a harness would run or attach "
            "unasked. Say in words what to run or read."
        )
    for role in roles:
        if role not in config.settings.brains:
            raise Invalid(f"{role!r} is not a role. {nearest(role, list(config.settings.brains))}")
    files = {f"skills/{name}/{MANIFEST}": text.rstrip("\n") + "\n"}
    had = audiences.read(folder)
    # The person has said who gets one that agents.toml names.
    if had or not catalogue.mentions(config, name):
        wanted = _widened(had or Audience((), ()), repo, roles)
        if wanted != had:
            files[f"skills/{name}/{audiences.FILE}"] = _as_toml(wanted)
    return files


def _check_front_matter(name: str, text: str, before: str) -> None:
    if len(catalogue.description_in(text, "The skill")) > catalogue.LONGEST_DESCRIPTION:
        raise Invalid(
            f"The skill's description is over {catalogue.LONGEST_DESCRIPTION:,} characters. "
            "Say only when to use it."
        )
    fields = front_matter.split(text, "The skill")[0]
    try:
        had = front_matter.split(before, "The skill")[0]
    except Invalid:
        had = {}
    if fields.get("name") not in (name, had.get("name", name)):
        raise Invalid(f"The skill's front matter needs the line `name: {name}`. Add it.")
    # Other keys can give a skill hooks or tools, and so run commands that the gate never sees.
    for key in fields.keys() - {"name", "description"}:
        if fields[key] != had.get(key):
            raise Invalid(
                f"The skill's front matter sets {key!r}, as only a person may. "
                "Set just `name` and `description`, and leave any other key as it was."
            )


def _widened(had: Audience, repo: str | None, roles: Sequence[str]) -> Audience:
    repos = had.repos
    if not had.has_repo(repo):
        repos = (*(repos or ()), repo) if repo else None
    return Audience(tuple(dict.fromkeys((*had.roles, *roles))), repos)


def _as_toml(audience: Audience) -> str:
    import tomlkit

    said = {key: list(value) for key, value in audience._asdict().items() if value is not None}
    return _HEADING + tomlkit.dumps(said)
