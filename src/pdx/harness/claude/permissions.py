"""Letting the box's own commands past a person's permission rules and sandbox, and nothing else."""

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pdx
from pdx.harness import logs, shell
from pdx.harness.protocol import Assignment

_LARGEST_SETTINGS = 1 << 24
# A rule that stops one of these stops every agent. A narrower one is meant, and stands.
_VITAL = ("pithos task claim --run r", "pithos task complete t --token 1", "pithos inbox")
_RULE = re.compile(r"([^()]+)(?:\((.*)\))?", re.DOTALL)


@dataclass
class Rules:
    """The rules of the person and of the repo that deny or ask."""

    kept: dict[str, list[str]] = field(default_factory=lambda: {"deny": [], "ask": []})
    # Whether one of them would stop the box's commands, and so is not among those kept.
    in_the_way: bool = False
    # One such rule that covers other commands too. The gate then refuses those in its stead.
    withheld_by: str | None = None


def config_dir(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path(env.get("HOME") or Path.home(), ".claude"))


def rules(assignment: Assignment, env: Mapping[str, str]) -> Rules:
    found = Rules()
    for file, root in _files(assignment, env):
        for effect, rule in _listed(file):
            parts = _RULE.fullmatch(rule)
            tool, pattern = parts.groups() if parts else (rule, None)
            if tool == "Bash" and _stops_agents(pattern or "*"):
                found.in_the_way = True
                if not (pattern or "").startswith(shell.COMMANDS):
                    found.withheld_by = f"the {effect} rule {rule} in {file}"
            elif tool != "Bash" and pattern and re.match("/(?!/)", pattern):
                # One slash means the root of the file's own settings, and two the disk's.
                found.kept[effect].append(f"{tool}(/{root}{pattern})")
            else:
                found.kept[effect].append(rule)
    return found


def sandbox(assignment: Assignment) -> dict[str, Any]:
    """Added to the person's own lists. It means nothing unless they have the sandbox on."""
    paths = assignment.paths
    closed = [paths.bin, paths.runs]
    # Pandora works in the data dir, so there she may write the config as it is.
    closed += [] if assignment.cwd == paths.data else sorted(paths.user.glob("*.*"))
    code = [sys.prefix, sys.base_prefix, Path(pdx.__file__).parent]
    return {
        # Outside it they reach the box's sockets. A pipeline or a here-document stays inside.
        "excludedCommands": [f"{name} *" for name in shell.COMMANDS],
        "filesystem": {
            "allowRead": [f"/{path}" for path in (paths.data, paths.user, *code)],
            "allowWrite": [f"/{paths.data}", f"/{paths.user}/memory"],
            "denyWrite": [f"/{path}" for path in closed],
        },
    }


def _files(assignment: Assignment, env: Mapping[str, str]) -> Iterator[tuple[Path, Path]]:
    """Each settings file that may apply, with the root of its paths."""
    yield config_dir(env) / "settings.json", config_dir(env)
    cwd = assignment.cwd
    yield cwd / ".claude" / "settings.json", cwd
    top = next((each for each in (cwd, *cwd.parents) if (each / ".git").exists()), cwd)
    for folder in dict.fromkeys([cwd, top, Path(assignment.scope.parent_repo_path or cwd)]):
        yield folder / ".claude" / "settings.local.json", cwd


def _listed(file: Path) -> Iterator[tuple[str, str]]:
    try:
        # A repo chooses what this path is, and it could be a pipe.
        if not file.is_file() or file.stat().st_size > _LARGEST_SETTINGS:
            return
        permissions = logs.table(logs.parse(file.read_bytes()).get("permissions"))
    except OSError:
        return
    for effect in ("deny", "ask"):
        listed = permissions.get(effect)
        for rule in listed if isinstance(listed, list) else []:
            if isinstance(rule, str):
                yield effect, rule


def _stops_agents(pattern: str) -> bool:
    # Only `*` is special, and an ending of `:*` or ` *` matches the bare command too.
    glob = re.sub(r"[\[?]", r"[\g<0>]", re.sub(r":\*$", " *", pattern))
    return any(fnmatchcase(line, glob) or fnmatchcase(f"{line} ", glob) for line in _VITAL)
