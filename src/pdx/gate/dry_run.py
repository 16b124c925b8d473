"""Decisions for a role and a directory, where there is no run to ask on behalf of."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pdx.config.load import Config
from pdx.config.sections.gate import Gate, GateRule
from pdx.config.sections.sandbox import Sandbox
from pdx.domain.records import GLOBAL, Scope
from pdx.domain.roles import SYSTEM_ROLE
from pdx.gate import repository
from pdx.gate.disk import real
from pdx.gate.findings import Decision
from pdx.gate.policy import judge_argv, judge_shell
from pdx.gate.situation import Situation, within
from pdx.gate.tools import SHELL, exact_fingerprint, fingerprint
from pdx.store.db import Store
from pdx.store.records import scopes
from pdx.store.supervision import approvals
from pdx.store.withholding.places import covers

if TYPE_CHECKING:
    from pdx.sandbox.confinement import Confinement


def decide(store: Store | None, config: Config, role: str, line: str, cwd: str) -> Decision:
    """What a run of this role would be told, standing approvals included."""
    cwd = real(cwd)
    scope = _scope(store, config, cwd)
    where = _as_it_would_run(config, Situation.of(config, role, scope))
    decision = judge_shell(where, line, cwd)
    if store and decision.verdict == "ask":
        call = (SHELL, {"command": line}, cwd)
        marks = (fingerprint(where.root, *call, decision.paths), exact_fingerprint(*call))
        with store.read() as tx:
            if earlier := approvals.standing_for(tx, scope.id, *marks):
                return Decision("allow", earlier, "A person approved this call for the repo.")
    return decision


def _as_it_would_run(config: Config, where: Situation) -> Situation:
    # Only a local harness ever runs in a local-only repo.
    is_local = where.role == SYSTEM_ROLE or covers(
        where.local_only, where.parent_repo or where.root
    )
    where = replace(where, is_local=is_local)
    # The box's own role is in no roster.
    role = config.rules.roles.get(where.role)
    if not (role and config.section(Sandbox).confines(role.name, role.mode)):
        return where
    from pdx.sandbox import policy

    confinement = policy.build(
        config,
        where.env,
        cwd=Path(where.root),
        scratch=policy.scratch_dir(config.paths, where.run_id),
        cache=policy.cache_dir(config.paths, Path(where.parent_repo or where.root), "runs"),
    )
    return replace(where, confinement=confinement)


def check_argv(
    config: Config,
    role: str,
    argv: Sequence[str],
    cwd: str,
    waived: Sequence[str] = (),
    confinement: "Confinement | None" = None,
    is_local: bool = False,
) -> Decision:
    """For a literal argv that the box itself is about to run. Stores nothing and asks nobody.

    The built-in asks that are `waived` count as answered with a yes.
    """
    cwd = real(cwd)
    is_local = is_local or role == SYSTEM_ROLE
    where = Situation.of(config, role, _scope(None, config, cwd), is_local=is_local)
    rules = (*where.settings.rules, *(GateRule(decision="allow", rule=each) for each in waived))
    return judge_argv(
        replace(where, settings=Gate(rules=rules), confinement=confinement), argv, cwd
    )


def _scope(store: Store | None, config: Config, cwd: str) -> Scope:
    if cwd == real(config.paths.data):
        return Scope(GLOBAL, "global")
    root = repository.top(cwd) or cwd
    directory = cwd
    while store:
        with store.read() as tx:
            if found := scopes.at(tx, directory):
                return found
        if directory == root or not within(directory, root):
            break
        directory = os.path.dirname(directory)
    return Scope(scopes.id_of("repo", root), "repo", root)
