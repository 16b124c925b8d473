"""Queueing work that takes a worktree, or lands. It only plans: no git runs in the transaction."""

import os
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pdx.config.load import effective
from pdx.domain.errors import Invalid
from pdx.domain.records import HELD, SYSTEM_RUN, Edge, Scope, Task
from pdx.domain.roles import ESCALATE, READING
from pdx.domain.text import one_line
from pdx.store.enqueue import Enqueued
from pdx.store.enqueue import enqueue as enqueue_task
from pdx.store.graph import branches, editing
from pdx.store.landing import held
from pdx.store.records import local_work, runs, scopes, tasks, worktrees
from pdx.store.transaction import Tx
from pdx.system.paths import Paths
from pdx.workspace import git, land_tasks, trunk
from pdx.workspace.disks import mounts
from pdx.workspace.land_tasks import LAND
from pdx.workspace.settings import settings_for

Wanted = dict[str, Any]


@dataclass(frozen=True)
class Work(Enqueued):
    # The task that will land it.
    land: Task | None = None


def scope_at(tx: Tx, directory: str | Path) -> Scope:
    """The scope that a person means by a directory: a known worktree, or else a repo."""
    known = scopes.at(tx, directory)
    if known and known.kind == "worktree":
        return _revive(tx, known)
    return scopes.upsert(tx, "repo", directory)


def enqueue(
    tx: Tx,
    paths: Paths,
    *,
    worktree: bool = False,
    land: bool = False,
    land_title: str = "",
    hold: bool = False,
    **wanted: Any,
) -> Work:
    """`store.enqueue.enqueue`, with `--worktree`, `--land` and `--hold`. It queues all or none."""
    if tasks.with_intake_key(tx, wanted.get("intake_key")):
        return Work(**vars(enqueue_task(tx, **wanted)))
    scope = scopes.get(tx, wanted["scope_id"])
    if scope.canonical_path:
        mounts.note(paths, Path(scope.canonical_path))
    with tx.savepoint():
        if worktrees.is_awaited(tx, scope.id):
            scope = _revive(tx, scope)
        if wanted["capability"] == LAND:
            made = _enqueue_landing(tx, scope, wanted)
            if hold:
                held.mark(tx, made.task.id)
            return made
        is_implied = not (land or worktree) and (
            _would_pass_a_hold(tx, paths, scope, hold, wanted)
            or _needs_a_clone(paths, scope, wanted["capability"])
        )
        land = land or is_implied
        if worktree or (land and scope.kind != "worktree"):
            is_withheld = local_work.withholds_run(tx, wanted["run_id"])
            scope = plan_worktree(tx, paths, scope, wanted["title"], is_withheld)
        queued = _enqueue_after_landings(tx, wanted | {"scope_id": scope.id})
        task = queued.task
        if hold:
            held.mark(tx, task.id)
        holding = [
            each
            for each in land_tasks.land_tasks(tx, scope.id)
            if each.status not in ("done", *HELD)
            and land_tasks.wait_for_work(tx, each, task.id, wanted["run_id"])
            and each.status == "queued"
        ]
        if not land:
            return Work(task, queued.chain)
        landing = holding[0] if holding else _add_landing(tx, scope, task, land_title, wanted)
        held.inherit(tx, landing.id, [task.id])
        if is_implied:
            worktrees.note_landing(tx, landing.id, is_implied=True)
        return Work(task, queued.chain, land=tasks.get(tx, landing.id))


def refuse_passing_a_hold(tx: Tx, paths: Paths, task: Task) -> None:
    """For a task whose scope is already settled, such as a replacement."""
    is_held = held.any_marked(tx, [task.id])
    if _commits_unheld(paths, scope := scopes.get(tx, task.scope_id), task.capability, is_held):
        is_held = is_held or settings_for(effective(paths), Path(scope.canonical_path or "")).hold
        stop, flag = ("held", "--hold") if is_held else ("verified", "--land")
        raise Invalid(
            f"That work is to be {stop}, but {task.capability} work in {task.scope_id} would "
            f"commit straight to trunk. It needs a worktree: drop it, and queue it afresh "
            f"with {flag}."
        )


def move_to_worktree(tx: Tx, paths: Paths, task: Task, *, elsewhere: bool = False) -> bool:
    """For a task that `enqueue` did not place, as one queued before the sandbox was turned on."""
    scope = scopes.get(tx, task.scope_id)
    must_move = _edits_a_checkout if elsewhere else _needs_a_clone
    if task.status != "queued" or not must_move(paths, scope, task.capability):
        return False
    scope = plan_worktree(tx, paths, scope, task.title, local_work.withholds_task(tx, task.id))
    home = scope_at(tx, str(scope.parent_repo_path))
    # With no edge yet, or it would wait for the tasks that are to wait for it.
    wanted = _landing(scope, task, "", {"run_id": SYSTEM_RUN, "origin": "system"})
    landing = enqueue_task(tx, scope_id=home.id, **wanted).task
    worktrees.add_landing(tx, landing.id, scope.id)
    held.inherit(tx, landing.id, [task.id])
    worktrees.note_landing(tx, landing.id, is_implied=True)
    editing.move(tx, task.id, scope.id, landing.id, SYSTEM_RUN)
    if not land_tasks.wait_for_work(tx, landing, task.id, SYSTEM_RUN):
        branches.attach(tx, landing.id, [Edge("after", task.id)], SYSTEM_RUN, urgent=True)
    return True


def _needs_a_clone(paths: Paths, scope: Scope, capability: str) -> bool:
    """A confined run cannot write the person's checkout."""
    if not _edits_a_checkout(paths, scope, capability):
        return False
    config = effective(paths)
    # Queueing work should not load a table's validator for nothing.
    if "sandbox" not in config.settings.tables:
        return False
    from pdx.config.sections.sandbox import Sandbox

    sandbox = config.section(Sandbox)
    return any(
        sandbox.confines(role.name, role.mode) for role in config.rules.claimants(capability)
    )


def _would_pass_a_hold(tx: Tx, paths: Paths, scope: Scope, hold: bool, wanted: Wanted) -> bool:
    run, origin = runs.live(tx, wanted["run_id"]), wanted.get("origin", "agent")
    is_held = hold or held.passes_on(tx, run, origin, wanted.get("causes", ()))
    return _commits_unheld(paths, scope, wanted["capability"], is_held)


def _commits_unheld(paths: Paths, scope: Scope, capability: str, is_held: bool) -> bool:
    """An agent in the repo's own checkout commits to trunk itself, where nothing can hold it."""
    if not _edits_a_checkout(paths, scope, capability):
        return False
    if is_held:
        return True
    settings = settings_for(effective(paths), Path(scope.canonical_path or ""))
    return settings.hold or settings.verify


def _edits_a_checkout(paths: Paths, scope: Scope, capability: str) -> bool:
    if scope.kind != "repo" or not edits(capability):
        return False
    if effective(paths).rules.reads_only(capability):
        return False
    directory = Path(scope.canonical_path or "")
    return bool(git.top_level(directory)) and not directory.is_relative_to(paths.user.resolve())


def edits(capability: str) -> bool:
    return capability not in (*READING, ESCALATE, LAND)


def _enqueue_after_landings(tx: Tx, wanted: Wanted) -> Enqueued:
    after = list(wanted.get("after", ()))
    outcomes = [land_tasks.outcome_of(tx, task_id, wanted["scope_id"]) for task_id in after]
    if outcomes != after:
        later: Wanted = {**wanted, "after": list(dict.fromkeys(outcomes))}
        # Refused when the new task is itself part of the work that the landing waits for.
        with suppress(Invalid):
            return enqueue_task(tx, **later)
    return enqueue_task(tx, **wanted)


def _add_landing(tx: Tx, scope: Scope, task: Task, title: str, wanted: Wanted) -> Task:
    landing = _landing(scope, task, title, wanted) | {"gate_on": [task.id]}
    return _enqueue_landing(tx, scope, landing).task


def _landing(scope: Scope, task: Task, title: str, wanted: Wanted) -> Wanted:
    # It follows the author's held task as the work does, so a gate on that waits for it as well.
    shared = {key: wanted[key] for key in ("run_id", "origin", "chain") if key in wanted}
    return shared | {
        "capability": LAND,
        "title": land_tasks.TITLE_PREFIX + one_line(title or task.title, 200),
        "body": f"Land the commits in {scope.id} once {task.id} and all that follows it are done.",
        "vouched": True,
        "priority": task.own_priority,
    }


def _enqueue_landing(tx: Tx, scope: Scope, wanted: Wanted) -> Work:
    """A land task sits in the repo's scope, where Hope takes one at a time."""
    home = scope
    if scope.parent_repo_path:
        home = scope_at(tx, scope.parent_repo_path)
    wanted = {**wanted, "scope_id": home.id}
    queued = enqueue_task(tx, **wanted)
    if scope.kind == "worktree":
        worktrees.add_landing(tx, queued.task.id, scope.id)
    landed = land_tasks.landing_of(tx, queued.task).scope_id
    for task_id in worktrees.tasks_with(tx, landed, "queued", *HELD):
        if tasks.get(tx, task_id).capability != LAND:
            land_tasks.wait_for_work(tx, queued.task, task_id, wanted["run_id"])
    task = tasks.get(tx, queued.task.id)
    return Work(task, queued.chain, land=task)


def plan_worktree(
    tx: Tx, paths: Paths, scope: Scope, title: str, is_withheld: bool = False
) -> Scope:
    """Every model sees a worktree's name, so that says nothing of a title which is withheld."""
    parent = scopes.active(tx, scope.id).parent_repo_path or scope.canonical_path
    if parent is None:
        raise Invalid("A worktree is cut from a repo. Name one with --in DIR, or with --scope.")
    repo = git.top_level(Path(parent))
    if repo is None:
        raise Invalid(
            f"{parent} is not a git repository, so it can have no worktree. Run `git init` and "
            "make a first commit there, or leave out --worktree, --land and --hold."
        )
    if git.lent(repo):
        raise Invalid(
            f"{parent} is in a worktree that confined code has written, so no other is cut from "
            f"it. Queue the work in {git.main_checkout(repo)}."
        )
    words = "" if is_withheld or local_work.is_local_only(tx, scope) else tx.mask.text(title)
    name = f"{_slug(words, 'work')}-{os.urandom(3).hex()}"
    path = paths.worktrees.resolve() / f"{_slug(repo.name, 'repo')}-{name}"
    # A scope that is a folder of its repo is the same folder of the worktree.
    directory = path / Path(parent).relative_to(repo)
    planned = scopes.upsert(
        tx, "worktree", directory, parent, one_line(title, 200), must_exist=False
    )
    worktrees.plan(tx, planned.id, repo, path, trunk.OURS + name)
    return planned


def _revive(tx: Tx, scope: Scope) -> Scope:
    """A worktree of ours is archived when it is removed, and comes back if work does."""
    if not scope.archived_at:
        return scope
    ours = worktrees.is_awaited(tx, scope.id)
    path, parent = scope.canonical_path, scope.parent_repo_path
    return scopes.upsert(tx, "worktree", path, parent, must_exist=not ours)


def _slug(text: str, fallback: str, longest: int = 32) -> str:
    plain = unicodedata.normalize("NFKD", text[:200]).encode("ascii", "ignore").decode().lower()
    slug = "-".join(re.findall(r"[a-z0-9]+", plain))
    if len(slug) > longest:
        slug = slug[: longest + 1].rpartition("-")[0] or slug[:longest]
    return slug or fallback
