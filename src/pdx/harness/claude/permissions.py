"""Letting the box's own commands past a person's permission rules and sandbox, and nothing else."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pdx.harness import logs, shell
from pdx.harness.protocol import Assignment

_LARGEST_SETTINGS = 1 << 24
# A rule that stops one of these stops every agent. A narrower one is meant, and stands.
_VITAL = (
    *("pithos task claim --run r", "pithos task complete t --token 1", "pithos inbox"),
    *(f"{name} anything" for name in shell.COMMANDS),
)
_RULE = re.compile(r"([^()]+)(?:\((.*)\))?", re.DOTALL)


@dataclass
class Rules:
    """The rules of the person and of the repo that deny or ask."""

    kept: dict[str, list[str]] = field(default_factory=lambda: {"deny": [], "ask": []})
    # Whether one of them would stop the box's commands, and so is not among those kept.
    in_the_way: bool = False
    # One such rule that covers other commands too. The gate then refuses those in its stead.
    withheld_by: str | None = None
    # What the kept rules say of the shell, as globs.
    commands: list[str] = field(default_factory=list)
    sandboxed: bool = False


def config_dir(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path(env.get("HOME") or Path.home(), ".claude"))


def rules(assignment: Assignment, env: Mapping[str, str]) -> Rules:
    found = Rules()
    for file, root in _files(assignment, env):
        settings = _read(file)
        found.sandboxed |= logs.table(settings.get("sandbox")).get("enabled") is True
        for effect, rule in _listed(settings):
            parts = _RULE.fullmatch(rule)
            tool, pattern = parts.groups() if parts else (rule, None)
            if tool != "Bash":
                # One slash means the root of the file's own settings, and two the disk's.
                rooted = pattern and re.match("/(?!/)", pattern)
                found.kept[effect].append(f"{tool}(/{root}{pattern})" if rooted else rule)
                continue
            glob = re.sub(r":\*$", " *", pattern or "*")
            if any(shell.matches(line, glob) for line in _VITAL):
                found.in_the_way = True
                if not glob.startswith(shell.COMMANDS):
                    found.withheld_by = f"the {effect} rule {rule} in {file}"
            else:
                found.kept[effect].append(rule)
                found.commands.append(glob)
    return found


def sandbox(assignment: Assignment) -> dict[str, Any]:
    """Added to the person's own lists. Every other command stays as confined as it was."""
    paths, home = assignment.paths, assignment.files.dir
    return {
        # A line gets out only if all its commands are among these.
        "excludedCommands": [f"{name} *" for name in (*shell.COMMANDS, shell.STORED_LINE)],
        "filesystem": {
            "allowRead": [f"/{home / name}" for name in ("bash", shell.PRELUDE)],
            # What runs outside. Pandora works in the data dir, so she could write these.
            "denyWrite": [f"/{paths.bin}", f"/{paths.runs}"],
        },
    }


def _files(assignment: Assignment, env: Mapping[str, str]) -> Iterator[tuple[Path, Path]]:
    """Each settings file that may apply, with the root of its paths."""
    yield config_dir(env) / "settings.json", config_dir(env)
    cwd = assignment.cwd
    if assignment.distrusts_project:
        theirs = Path(assignment.scope.parent_repo_path or cwd, ".claude")
        yield from ((theirs / name, cwd) for name in ("settings.json", "settings.local.json"))
        return
    yield cwd / ".claude" / "settings.json", cwd
    top = next((each for each in (cwd, *cwd.parents) if (each / ".git").exists()), cwd)
    for folder in dict.fromkeys([cwd, top, Path(assignment.scope.parent_repo_path or cwd)]):
        yield folder / ".claude" / "settings.local.json", cwd


def _read(file: Path) -> logs.Record:
    try:
        # A repo chooses what this path is, and it could be a pipe.
        if not file.is_file() or file.stat().st_size > _LARGEST_SETTINGS:
            return {}
        return logs.parse(file.read_bytes())
    except OSError:
        return {}


def _listed(settings: logs.Record) -> Iterator[tuple[str, str]]:
    for effect in ("deny", "ask"):
        listed = logs.table(settings.get("permissions")).get(effect)
        for rule in listed if isinstance(listed, list) else []:
            if isinstance(rule, str):
                yield effect, rule
