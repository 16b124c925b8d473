"""One role's configuration for one scope."""

import sys
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pdx.config.agents import audiences
from pdx.config.agents.agent import Agent, HarnessChoice, NamedHarness
from pdx.config.agents.changes import ARGV, BUNDLED, KIND, USE, Change, Value, apply
from pdx.config.harnesses import runs_any_program
from pdx.config.settings import Brain, Settings
from pdx.domain.errors import ConfigError, Invalid, TemplateError
from pdx.domain.records import Scope
from pdx.domain.text import nearest
from pdx.system import bundle
from pdx.system.files import absolute
from pdx.system.paths import Paths


def resolve(settings: Settings, paths: Paths, name: str, scope: Scope, cwd: Path) -> Agent:
    if name not in settings.brains:
        hint = nearest(name, list(settings.brains))
        raise Invalid(f"{name!r} is not a role that can be launched. {hint}")
    brain = settings.brains[name]
    if brain.module:
        changes = _run_module(brain.module)
    else:
        places = _places(paths, scope, cwd)
        changes = [
            change
            for change in settings.changes
            if change.role in (None, name) and change.matches(scope.kind, places)
        ]
    values = apply(changes, name)
    chosen = {key: tuple(each.value for each in found) for key, found in values.items()}
    single = {change.key: change.items[0] for change in changes if change.operation == "set"}
    policies = [settings.policies[each].text for each in chosen.get("policy", ())]
    replaces = single.get("harness.system_prompt_mode") == "replace"
    own = HarnessChoice(
        model=single.get("harness.model"),
        system_prompt_mode="replace" if replaces else "append",
        tools=chosen.get("harness.tools", ()),
        argv=chosen.get(ARGV, ()),
        toolsets=(*brain.toolsets, *chosen.get("harness.extra_tools", ())),
    )
    first, *fallbacks = _harnesses(own, changes, {} if brain.module else settings.harnesses, name)
    selected = (paths.skills / each for each in chosen.get("skills", ()))
    return Agent(
        role=settings.rules.roles[name],
        harness=first,
        fallbacks=tuple(fallbacks),
        instructions=_instructions(brain),
        policies=tuple(filter(None, policies)),
        skills=tuple(dict.fromkeys((*selected, *audiences.skills_for(paths, name, scope)))),
        mcp_servers={each: settings.mcp_servers[each] for each in chosen.get("mcp", ())},
        commands=chosen.get("commands", ()),
        tmux_post_create_hook=single.get("tmux_post_create_hook"),
        provenance=_provenance(settings, paths, brain, changes, values),
        own_prompt=brain.text is not None,
        browser=single.get("browser") == "true",
    )


def _harnesses(
    own: HarnessChoice, changes: list[Change], tables: Mapping[str, NamedHarness], role: str
) -> list[HarnessChoice]:
    listed = next((each for each in reversed(changes) if each.key in (KIND, USE)), None)
    if listed is None:
        return [own]
    first, *rest = listed.items
    found = [own.called(first, tables), *(own.for_another().called(it, tables) for it in rest)]
    for choice in found:
        require_program(choice, listed, role)
    return found


def require_program(choice: HarnessChoice, listed: Change, role: str) -> None:
    error = None if choice.argv else missing_program(choice.kind or "", listed.source, role)
    if error and listed.key == KIND:
        raise error
    if error:
        raise ConfigError(
            f"{listed.source} names {choice.name!r}, which has no program to run for {role}. "
            f'Add argv = ["/path/to/program"] under [harnesses.{choice.name}].'
        )


def missing_program(kind: str, source: str, role: str) -> ConfigError | None:
    """The error for a role with no argv, if its kind of harness needs one."""
    if not runs_any_program(kind):
        return None
    return ConfigError(
        f"{source} is {kind!r}, but {role} has no program to run. "
        'Add argv = ["/path/to/program"] beside it.'
    )


def _run_module(module: str) -> list[Change]:
    # -P keeps the repo that it runs in off the import path.
    return [
        Change(KIND, "set", ["command"], BUNDLED),
        Change(ARGV, "replace", [sys.executable, "-P", "-m", module], BUNDLED),
    ]


def _places(paths: Paths, scope: Scope, cwd: Path) -> list[str]:
    place = absolute(scope.canonical_path or cwd)
    # Nobody can write a rule for a worktree that the box will name, so its repo's rules hold.
    if scope.parent_repo_path and place.resolve().is_relative_to(paths.worktrees.resolve()):
        return [str(place), scope.parent_repo_path]
    return [str(place)]


def _instructions(brain: Brain) -> tuple[str, ...]:
    own = brain.text or (_bundled(brain.template) if brain.template else None)
    return (*([own] if own else []), *map(_bundled, brain.includes))


def _bundled(name: str) -> str:
    try:
        return bundle.read(*name.split("/"))
    except OSError as error:
        raise TemplateError(
            f"Cannot read the bundled {name}: {error.strerror}. Install Pandora's Box again."
        ) from None


def _provenance(
    settings: Settings,
    paths: Paths,
    brain: Brain,
    changes: list[Change],
    values: dict[str, list[Value]],
) -> dict[str, Any]:
    layers = [{"kind": "bundled", "path": str(paths.data / "agents.toml")}]
    if changes and not brain.module:
        layers.append({"kind": "user", "path": str(paths.user / "agents.toml")})
    rules: dict[int, dict[str, Any]] = {}
    for change in changes:
        if change.rule:
            tests = {key: getattr(change, key) for key in ("path", "path_glob", "scope_kind")}
            given = {key: test for key, test in tests.items() if test}
            entry = rules.setdefault(change.rule, {"rule": change.rule, **given, "changes": []})
            entry["changes"].append({change.operation: change.items, "source": change.source})
    single = {change.key for change in changes if change.operation == "set"}
    return {
        "layers": layers,
        "template": brain.template,
        "includes": list(brain.includes),
        "appends": [],
        "policies": [
            {"id": each.value, "files": settings.policies[each.value].files, "source": each.source}
            for each in values.get("policy", [])
        ],
        "policyRules": list(rules.values()),
        "values": brain.provenance
        | {
            key: asdict(found[0]) if key in single else [asdict(each) for each in found]
            for key, found in values.items()
        },
    }
