"""Whether the sandbox is why a set-up or a check failed, and what to tell the person then."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from pdx.config.load import Config
from pdx.sandbox import availability, toolchains, variables
from pdx.sandbox.confinement import Confinement

_READ_CHARACTERS = 20_000
_MOST_NAMED = 3
_MISSING = re.compile(
    r"no such file|not found|not exist|non-existing|ENOENT|denied|not permitted|EACCES"
    r"|can(not|'t) (open|find)|no module named|KeyError|not set|not defined|is required|is missing"
    r"|unbound variable|E?40[13]\b",
    re.IGNORECASE,
)
_READ_ONLY = re.compile(r"read-only file system|EROFS", re.IGNORECASE)
_OFFLINE = re.compile(
    r"resolv|resolution|unreachable|refused|proxy|ENOTFOUND|EAI_AGAIN|E?403\b", re.IGNORECASE
)
_PATH = re.compile(r"""(?<![\w.:/-])/[^\s'"`‘’:;,()<>\0]+""")
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9_]{2,}\b")
# These lead to the person's own servers.
_NEVER_PASSED = ("TMUX", "DOCKER_", "DBUS_", "XDG_", "SSH_", "GPG_", "DISPLAY")
_RAN_INSIDE = "It ran in the sandbox, "
_WHERE = "under [sandbox] in supervisor.toml"
_IN_GENERAL = (
    f"{_RAN_INSIDE}which hides your home, your own checkout and most variables. To give "
    f"it more, add to `read`, `write` or `variables` {_WHERE}."
)


def raise_if_unavailable(config: Config) -> None:
    """The machine may have stopped giving sandboxes. That says nothing of the commit."""
    availability.try_one(config, os.environ)


def explained(failure: str) -> str:
    """With a hint, for a caller who has other cause to suspect the sandbox."""
    return failure if _RAN_INSIDE in failure else f"{failure}\n\n{_IN_GENERAL}"


def hint(confinement: Confinement, output: str, env: Mapping[str, str]) -> str:
    """Empty if nothing in the output points at the sandbox."""
    output = output[-_READ_CHARACTERS:]
    wanted: dict[str, list[str]] = {"read": [], "write": [], "variables": []}
    withheld = env.keys() - variables.inside(confinement, env).keys()
    for line in output.split("\n"):
        key = "write" if _READ_ONLY.search(line) else "read" if _MISSING.search(line) else None
        for path in _PATH.findall(line) if key else ():
            if key and (place := _to_list(confinement, path.rstrip("."), key, env)):
                wanted[key].append(place)
        if key:
            named = withheld.intersection(_VARIABLE.findall(line))
            wanted["variables"] += sorted(filter(_may_pass, named))
    settings = [
        f"`{key} = {json.dumps([*dict.fromkeys(places)][:_MOST_NAMED], ensure_ascii=False)}`"
        for key, places in wanted.items()
        if places
    ]
    if settings:
        return (
            f"{_RAN_INSIDE}which kept things of yours from it. If it should have them, "
            f"and agents too, set {' and '.join(settings)} {_WHERE}."
        )
    if confinement.network == "model" and _OFFLINE.search(output):
        return (
            f'{_RAN_INSIDE}where `network = "model"` lets it reach only what `hosts` '
            f"lists {_WHERE}."
        )
    return _IN_GENERAL if _MISSING.search(output) or _READ_ONLY.search(output) else ""


def _may_pass(name: str) -> bool:
    """The output may be an agent's words, so a login is never suggested."""
    return not (variables.looks_secret(name, "") or name.startswith(_NEVER_PASSED))


def _to_list(confinement: Confinement, path: str, key: str, env: Mapping[str, str]) -> str | None:
    """The output may be an agent's words, so what is hidden on purpose is never suggested."""
    place = Path(os.path.normpath(path))
    if key == "write" and not os.path.exists(place):
        place = place.parent
    real = Path(os.path.realpath(place))
    hidden = [Path(os.path.realpath(each)) for each in confinement.hide]
    if not os.path.exists(real) or real.parts[1:2] in (("proc",), ("dev",)):
        return None
    if any(real.is_relative_to(each) or each.is_relative_to(real) for each in hidden):
        return None
    if confinement.access(real) in (key, "write"):
        return None
    if key == "write" and _runs_outside(confinement, real, env):
        return None
    home = confinement.home
    return f"~/{place.relative_to(home)}" if place.is_relative_to(home) else str(place)


def _runs_outside(confinement: Confinement, real: Path, env: Mapping[str, str]) -> bool:
    """Whether the person's own programs may load it. To write it would be a way out."""
    home = confinement.home
    if real.is_relative_to(home.resolve()) and confinement.access(real) == "none":
        # The home inside can be written, so no such refusal was ever given.
        return True
    tools = (*toolchains.system(), *toolchains.find(env, home, confinement.files.parent))
    if any(real.is_relative_to(it) or it.is_relative_to(real) for it in map(Path.resolve, tools)):
        return True
    in_venv = any(os.path.exists(up / "pyvenv.cfg") for up in (real, *real.parents))
    return in_venv or not {".git", "node_modules"}.isdisjoint(real.parts)
