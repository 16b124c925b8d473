"""Scopes. One directory is one scope, however it is spelled."""

import os
import shlex
import sqlite3
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import get_args

from pdx.domain.errors import Invalid, NotFound
from pdx.domain.records import GLOBAL, HELD, Scope
from pdx.domain.roles import ScopeKind
from pdx.domain.text import nearest
from pdx.store.records import validation
from pdx.store.transaction import Tx
from pdx.system.files import on_disk

_KINDS = list(get_args(ScopeKind))
_COLUMNS = [field.name for field in fields(Scope)]
# The box's own worktrees pile up without end, and each is archived when it is removed.
_MAY_BE_ON_DISK = """
SELECT * FROM scopes WHERE kind = ? AND canonical_path IS NOT NULL
AND (archived_at IS NULL OR id NOT IN (SELECT scope_id FROM worktrees))
"""


@dataclass(frozen=True)
class Usage:
    scope: Scope
    task_count: int
    run_count: int
    path_missing: bool


def from_row(row: sqlite3.Row) -> Scope:
    return Scope(*(row[name] for name in _COLUMNS))


def real_path(spelling: str | Path) -> str:
    try:
        if str(spelling):
            return on_disk(os.path.expanduser(spelling))
    except ValueError:
        pass
    raise Invalid(f"{str(spelling)!r} is not a path. Give a directory.")


def id_of(kind: str, real: str) -> str:
    """An id is always text, so a byte of the path that is not UTF-8 is written as an escape."""
    return f"{kind}:{os.fsencode(real).decode(errors='backslashreplace')}"


def find(tx: Tx, scope_id: str) -> Scope | None:
    """Takes an id with any spelling of its path."""
    if found := _exactly(tx, scope_id):
        return found
    kind, _, path = scope_id.partition(":")
    return _in_directory(tx, kind, real_path(path)) if kind in _KINDS and path else None


def at(tx: Tx, path: str | Path) -> Scope | None:
    """The scope of a directory, of whichever kind. One in use comes before an archived one."""
    real = real_path(path)
    found = filter(None, (_in_directory(tx, kind, real) for kind in ("worktree", "repo")))
    return min(found, key=lambda scope: scope.archived_at is not None, default=None)


def id_at(tx: Tx, directory: str | None) -> str:
    """The id that a directory has, or would have as a repo. With none, the global scope's."""
    if directory is None:
        return GLOBAL
    return found.id if (found := at(tx, directory)) else id_of("repo", real_path(directory))


def get(tx: Tx, scope_id: str) -> Scope:
    if scope := find(tx, scope_id):
        return scope
    raise NotFound(
        f"There is no scope {scope_id!r}. An id is global, repo:PATH or worktree:PATH. "
        "Register a directory with: pithos scope upsert --kind repo --path DIR"
    )


def active(tx: Tx, scope_id: str, must_exist: bool = True) -> Scope:
    """A scope that can take tasks and runs."""
    scope = get(tx, scope_id)
    if scope.archived_at:
        raise Invalid(f"The scope {scope.id} is archived. Revive it with: {_upsert_command(scope)}")
    if must_exist and scope.canonical_path and not os.path.isdir(scope.canonical_path):
        from pdx.store.records import worktrees

        if not worktrees.is_awaited(tx, scope.id):
            _require_directory(scope.canonical_path)
    return scope


def upsert(
    tx: Tx,
    kind: str,
    path: str | Path | None = None,
    parent_repo: str | Path | None = None,
    description: str | None = None,
    must_exist: bool = True,
) -> Scope:
    """Register a scope, or revive it. An omitted description is kept."""
    _check_flags(kind, path, parent_repo)
    if description:
        validation.size(tx, "description", description)
    real = None if path is None else real_path(path)
    parent = None if parent_repo is None else real_path(parent_repo)
    scope_id = GLOBAL
    if real:
        if must_exist:
            _require_directory(real)
        known = _in_directory(tx, kind, real)
        if known is None or known.archived_at:
            _refuse_second_kind(tx, real)
        scope_id = known.id if known else id_of(kind, real)
    tx.run(
        """INSERT INTO scopes
               (id, kind, canonical_path, parent_repo_path, description, created_at, updated_at)
           VALUES (:id, :kind, CAST(:path AS TEXT), CAST(:parent AS TEXT), :description, :now, :now)
           ON CONFLICT (id) DO UPDATE SET
               parent_repo_path = excluded.parent_repo_path, archived_at = NULL, updated_at = :now,
               description = coalesce(:description, description)""",
        {
            "id": scope_id,
            "kind": kind,
            "path": real and os.fsencode(real),
            "parent": parent and os.fsencode(parent),
            "description": description,
            "now": tx.stamp,
        },
    )
    return get(tx, scope_id)


def listing(tx: Tx, all: bool = False) -> list[Usage]:
    sql = "SELECT * FROM scopes WHERE ? OR archived_at IS NULL ORDER BY id"
    return [usage(tx, from_row(row)) for row in tx.all(sql, (all,))]


def repo_paths(tx: Tx) -> list[Path]:
    """The directories of the repo scopes that are in use."""
    rows = tx.all("SELECT * FROM scopes WHERE kind = 'repo' AND archived_at IS NULL")
    return [Path(from_row(row).canonical_path or "") for row in rows]


def usage(tx: Tx, scope: Scope) -> Usage:
    return Usage(
        scope,
        task_count=tx.value("SELECT count(*) FROM tasks WHERE scope_id = ?", (scope.id,)),
        run_count=tx.value("SELECT count(*) FROM runs WHERE scope_id = ?", (scope.id,)),
        path_missing=scope.canonical_path is not None and not os.path.isdir(scope.canonical_path),
    )


def archive(tx: Tx, scope_id: str) -> tuple[str, Usage]:
    """Returns "deleted" for a scope that was never used, else "archived"."""
    scope = get(tx, scope_id)
    if scope.id == GLOBAL:
        raise Invalid("The global scope cannot be archived.")
    if run := tx.value("SELECT id FROM runs WHERE scope_id = ? AND status = 'live'", (scope.id,)):
        raise Invalid(f"The scope {scope.id} has a live run, {run}. End it first.")
    unfinished = "SELECT id FROM tasks WHERE scope_id = ? AND status IN ('queued', ?, ?)"
    if task := tx.value(unfinished, (scope.id, *HELD)):
        raise Invalid(f"The scope {scope.id} has unfinished work, {task}. Finish or cancel it.")
    try:
        # The foreign keys know whether anything, of any feature, ever used it.
        tx.run("DELETE FROM scopes WHERE id = ?", (scope.id,))
    except sqlite3.IntegrityError:
        tx.run(
            "UPDATE scopes SET archived_at = ?, updated_at = ? WHERE id = ?",
            (scope.archived_at or tx.stamp, tx.stamp, scope.id),
        )
        return "archived", usage(tx, get(tx, scope.id))
    return "deleted", usage(tx, scope)


def _exactly(tx: Tx, scope_id: str) -> Scope | None:
    row = tx.one("SELECT * FROM scopes WHERE id = ?", (scope_id,))
    return from_row(row) if row else None


def _in_directory(tx: Tx, kind: str, real: str) -> Scope | None:
    if found := _exactly(tx, id_of(kind, real)):
        return found
    # Its id may hold another spelling: the directory was renamed, or moved and left a symlink.
    if os.path.isdir(real):
        for row in tx.all(_MAY_BE_ON_DISK, (kind,)):
            # A worktree can go at any moment, even between two looks at it.
            with suppress(OSError):
                if os.path.samefile(real, row["canonical_path"]):
                    return from_row(row)
    return None


def _refuse_second_kind(tx: Tx, real: str) -> None:
    """Each scope gets agents of its own, and two sets would edit the same files at once."""
    if (other := at(tx, real)) and not other.archived_at:
        raise Invalid(
            f"That directory is already the scope {other.id}, and one directory is one scope. Use "
            f"that id. To change its kind, first run: pithos scope archive {shlex.quote(other.id)}"
        )


def _check_flags(kind: str, path: object, parent_repo: object) -> None:
    if kind not in _KINDS:
        raise Invalid(f"There is no scope kind {kind!r}. {nearest(kind, _KINDS)}")
    if kind == GLOBAL and path is not None:
        raise Invalid("The global scope has no directory. Leave out --path.")
    if kind != GLOBAL and path is None:
        raise Invalid(f"A {kind} scope needs its directory. Pass --path DIR.")
    if kind == "worktree" and parent_repo is None:
        raise Invalid("A worktree scope needs the repo that it belongs to. Pass --parent-repo DIR.")
    if kind != "worktree" and parent_repo is not None:
        raise Invalid("Only a worktree scope has a parent repo. Leave out --parent-repo.")


def _require_directory(path: str) -> None:
    if not os.path.isdir(path):
        cause = "is not a directory" if os.path.exists(path) else "does not exist"
        raise Invalid(f"The scope's directory {path} {cause}. Create it, or choose another.")


def _upsert_command(scope: Scope) -> str:
    parent = ["--parent-repo", scope.parent_repo_path] if scope.parent_repo_path else []
    flags = ["--kind", scope.kind, "--path", scope.canonical_path or "", *parent]
    return shlex.join(["pithos", "scope", "upsert", *flags])
