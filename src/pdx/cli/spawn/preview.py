import json
import os
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, TypedDict

from typer import Option

from pdx.cli.framework.reference import command_reference
from pdx.cli.shared import context
from pdx.config.load import load
from pdx.config.sections.budgets import Budgets
from pdx.config.sections.sandbox import Sandbox
from pdx.domain.errors import Invalid
from pdx.domain.launches import logical_name
from pdx.domain.records import GLOBAL, Scope
from pdx.domain.roles import Mode, Role, Rules, ScopeKind
from pdx.domain.text import nearest
from pdx.harness import launch, prompt
from pdx.harness.protocol import Assignment
from pdx.system.files import absolute
from pdx.system.masking import known
from pdx.system.paths import Paths


class HarnessShape(TypedDict):
    kind: str
    argv: Sequence[str]
    env: dict[str, str]


class GivenFlags(TypedDict, total=False):
    scopeKind: ScopeKind
    scopePath: str
    parentRepoPath: str
    selectedCapability: str


class Preview(GivenFlags):
    agent: str
    mode: Mode
    runId: str
    sessionId: str
    scopeId: str
    cwd: str
    logicalName: str
    harness: HarnessShape
    sessionLogPath: str
    prompt: str
    # Free-form: its keys follow the person's config.
    provenance: Mapping[str, object]
    notes: Sequence[str]


def _text(flag: str, metavar: str, help: str) -> object:
    return Option(flag, metavar=metavar, help=help)


def command(
    agent: Annotated[str, _text("--agent", "ROLE", "The role, such as war.")],
    mode: Annotated[
        Literal["afk", "hitl"] | None, Option(help="Must be the role's own, which is the default.")
    ] = None,
    scope: Annotated[
        str | None,
        _text("--scope", "SCOPE", "Defaults to global, or to --cwd for a role that needs a repo."),
    ] = None,
    run: Annotated[str, _text("--run", "RUN", "The run's id.")] = "run_preview",
    session_id: Annotated[
        str | None, _text("--session-id", "UUID", "The harness's session. Defaults to a new one.")
    ] = None,
    cwd: Annotated[
        str | None, _text("--cwd", "DIR", "Where it would start. Defaults to the scope's.")
    ] = None,
    scope_kind: Annotated[
        Literal["global", "repo", "worktree"] | None,
        Option(help="The scope's kind, if its id does not say."),
    ] = None,
    scope_path: Annotated[
        str | None, _text("--scope-path", "DIR", "The scope's path, if its id does not say.")
    ] = None,
    parent_repo: Annotated[
        str | None, _text("--parent-repo", "DIR", "The repo that a worktree belongs to.")
    ] = None,
    selected_capability: Annotated[
        str | None,
        _text("--selected-capability", "CAP", "Which to claim, for a role that claims several."),
    ] = None,
) -> None:
    """Show how a role would be launched, and launch nothing.

    Prints the real argv, the variables that the box would add, the whole prompt, and where each
    value came from. Inherited variables are left out, since they may hold secrets. A budget in
    the argv is shown as if nothing had been spent; a launch passes what is left.

    Example:
      pandora-spawn preview --agent war --scope repo:/srv/shop
    """
    config = load(_paths())
    role = _role(config.rules, agent, mode)
    capability = _capability(role, selected_capability)
    needs_repo = GLOBAL not in config.rules.scope_kinds.get(capability, [GLOBAL])
    scope_id = scope or (f"repo:{absolute(cwd or '.')}" if needs_repo else GLOBAL)
    place = _scope(scope_id, scope_kind, scope_path, parent_repo)
    directory = absolute(cwd or place.canonical_path or config.paths.data)
    session = _session(session_id)
    resolved = config.agent(agent, place, directory)
    assignment = Assignment(
        config.paths, resolved, role.mode, place, directory, capability, _run(run), session
    )
    budgets = config.section(Budgets)
    most = min(filter(None, (budgets.day_usd, budgets.chain_usd, budgets.run_usd)))
    confined = config.section(Sandbox).confines(agent, role.mode)
    assignment = replace(assignment, max_cost_usd=most, confined=confined)
    assignment = launch.fitted(assignment, config, os.environ)
    text = prompt.render(assignment, config, command_reference())
    built = launch.build(assignment, text, os.environ, must_exist=False)
    env = dict(built.own_env)
    if context.pithos_box() is None:
        env["PITHOS_DB"] = str(context.pithos_database())
    given: GivenFlags = {}
    if scope_kind is not None:
        given["scopeKind"] = scope_kind
    if scope_path is not None:
        given["scopePath"] = scope_path
    if parent_repo is not None:
        given["parentRepoPath"] = parent_repo
    if selected_capability is not None:
        given["selectedCapability"] = selected_capability
    preview: Preview = {
        "agent": agent,
        "mode": role.mode,
        "runId": run,
        "sessionId": session,
        "scopeId": scope_id,
        "cwd": str(directory),
        **given,
        "logicalName": logical_name(role, place, session, Path.home()),
        "harness": {"kind": built.kind, "argv": built.argv, "env": env},
        "sessionLogPath": built.session_log_path,
        "prompt": text,
        "provenance": resolved.provenance,
        "notes": (*_about_its_task(assignment), *built.notes),
    }
    print(known.masked(json.dumps(preview, indent=2)))


def _about_its_task(assignment: Assignment) -> list[str]:
    if path := assignment.first_message:
        return [f"A launch claims its task, and gives it in {path}."]
    return []


def _paths() -> Paths:
    """A database outside any box still has a preview, with its directory as the data dir."""
    if box := context.pithos_box():
        return box
    data = absolute(os.environ.get("PDX_DATA_DIR") or context.pithos_database().parent)
    return Paths(data, absolute(os.environ.get("PDX_USER_DATA_DIR") or data / "config"))


def _role(rules: Rules, name: str, mode: str | None) -> Role:
    launched = {role.name: role for role in rules.roles.values() if role.claims}
    if name not in launched:
        raise Invalid(f"No role {name!r} can be launched. {nearest(name, list(launched))}")
    role = launched[name]
    if mode not in (None, role.mode):
        raise Invalid(f"{name} runs in {role.mode} mode, not {mode}. Pass --mode {role.mode}.")
    return role


def _capability(role: Role, selected: str | None) -> str:
    if selected is None:
        return role.claims[0]
    if len(role.claims) == 1:
        raise Invalid(f"{role.name} claims only {role.claims[0]}. Drop --selected-capability.")
    if selected not in role.claims:
        hint = nearest(selected, list(role.claims))
        raise Invalid(f"{role.name} does not claim {selected!r}. {hint}")
    return selected


def _scope(scope_id: str, kind: ScopeKind | None, path: str | None, parent: str | None) -> Scope:
    prefix, _, named = scope_id.partition(":")
    kinds: dict[str, ScopeKind] = {"global": "global", "repo": "repo", "worktree": "worktree"}
    kind = kind or kinds.get(prefix)
    path = path or named
    if kind is None or (kind != GLOBAL and not path):
        raise Invalid(f"{scope_id!r} is not a scope. Use global, repo:<path> or worktree:<path>.")
    return Scope(
        scope_id,
        kind,
        canonical_path=None if kind == GLOBAL else str(absolute(path)),
        parent_repo_path=str(absolute(parent)) if parent else None,
    )


def _run(run_id: str) -> str:
    if not run_id.strip() or os.sep in run_id:
        raise Invalid(f"{run_id!r} is not a run id. Use one such as run_preview.")
    return run_id


def _session(given: str | None) -> str:
    if given is None:
        return str(uuid.uuid4())
    try:
        if str(uuid.UUID(given)) == given.lower():
            return given
    except ValueError:
        pass
    raise Invalid(f"--session-id {given!r} is not a UUID. Pass one with hyphens, or drop the flag.")
