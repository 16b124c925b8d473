"""A task's change, file by file, read from git: landed, held, under way or kept."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pdx.config.load import Config
from pdx.domain.records import HELD
from pdx.store.db import Store
from pdx.store.landing import verifications
from pdx.store.landing.verifications import VerificationShape
from pdx.store.reports import landings
from pdx.workspace import git
from pdx.workspace.changes import finding, in_checkout, reverting
from pdx.workspace.changes.finding import Found
from pdx.workspace.landing import ownership
from pdx.workspace.landing.source import Source
from pdx.workspace.settings import settings_for
from pdx.workspace.target import Target

State = Literal["landed", "proposed", "held", "running", "kept"]
Status = Literal["added", "modified", "deleted", "renamed"]

_STATUSES: dict[str, Status] = {"A": "added", "D": "deleted", "R": "renamed"}
# Whatever the person's config says, it is a plain patch of all that changed, and runs no program.
_DIFF = (
    *("--literal-pathspecs", "diff", "--no-color", "--no-ext-diff", "--no-textconv"),
    *("--no-relative", "--find-renames", "--ignore-submodules=dirty", "--submodule=short"),
    *("--src-prefix=a/", "--dst-prefix=b/"),
)


@dataclass(frozen=True)
class File:
    path: str
    # Where it was, if it was renamed.
    old_path: str | None
    status: Status
    added: int
    removed: int
    is_binary: bool


@dataclass(frozen=True)
class Diff:
    state: State
    title: str
    land_id: str | None
    # On trunk if it has landed. Otherwise the tip of its git branch, which `pdx land` takes.
    commit: str | None
    checked: bool
    # A sentence for the reader, if there is more to know.
    note: str
    repo: Path
    # What is compared. With no `tip` it is the files in `worktree`, and with no `base` nothing.
    base: str | None = None
    tip: str | None = None
    worktree: Path | None = None
    files: tuple[File, ...] = ()


def of(store: Store, config: Config, task_id: str) -> list[Diff]:
    """One for each change of the task's work, oldest first. It runs git."""
    with store.read() as tx:
        found = finding.of(tx, task_id)
        unchecked = [bool(each.land and landings.unchecked(tx, each.land)) for each in found]
        verdicts = [verifications.shape(tx, each.land) if each.land else None for each in found]
    diffs = [_diff(config, each, not no) for each, no in zip(found, unchecked, strict=True)]
    diffs = list(map(_with_verdict, diffs, verdicts))
    diffs = [replace(each, files=tuple(_files(each))) for each in diffs]
    # The worktree of a request that was split holds nothing itself.
    return [each for each in diffs if each.files or each.state == "held"] or diffs[-1:]


def in_the_checkout(store: Store, task_id: str) -> list[Diff]:
    """What its work committed without a worktree. No check ran on that."""
    found = []
    for each in in_checkout.of(store, task_id):
        state: State = "running" if each.task.status in HELD else "landed"
        note = f"These commits were made in your checkout while it ran: {'; '.join(each.commits)}"
        repo = git.top_level(each.directory) or each.directory
        diff = Diff(state, each.task.title, None, each.tip, False, note, repo, each.base, each.tip)
        found.append(replace(diff, files=tuple(_files(diff))))
    return found


def between(repo: Path, base: str, tip: str) -> Diff:
    diff = Diff("running", "", None, tip, False, "", repo, base, tip)
    return replace(diff, files=tuple(_files(diff)))


def committed(diff: Diff) -> Diff:
    """Without what is only in its worktree."""
    if diff.worktree is None:
        return diff
    note = diff.note and f"{diff.note} Only what has reached its branch is shown."
    diff = replace(diff, tip=diff.commit, worktree=None, note=note)
    return replace(diff, files=tuple(_files(diff)))


def patch(diff: Diff, *files: File) -> str:
    """The unified diff of these files, in the diff's own order. With none named, of all."""
    paths = (path for each in files for path in (each.old_path, each.path) if path)
    return _compare(diff, ("--patch",), *paths)


def own_base(config: Config, found: Found, head: str) -> str | None:
    """The commit that the work's own commits stand on."""
    repo, ours = found.repo, found.ours
    target = Target.of(config.paths, repo, settings_for(config, found.directory))
    branch = ours.branch if ours else git.current_branch(found.path) or ""
    never = [ours.base_commit] if ours and ours.base_commit else []
    if (record := found.record) and record.landed_at and record.source_commit:
        never.append(record.source_commit)
    tip = target.tip()
    own = ownership.find(target, Source(repo, found.path, branch, head), tip, never)
    shared = git.ask(repo, "merge-base", head, tip)
    foreign = () if own.is_interleaved else own.foreign_tips
    return next((c for c in foreign if not shared or git.contains(repo, c, shared)), shared)


def _diff(config: Config, found: Found, was_checked: bool) -> Diff:
    repo, record = found.repo, found.record
    land_id = found.land.id if found.land else None
    diff = Diff("kept", found.title, land_id, None, False, "", repo)
    if record and found.has_arrived:
        url = record.pull_request_url
        state: State = "proposed" if found.is_proposed else "landed"
        diff = replace(diff, state=state, checked=was_checked)
        # With no time of landing, the person merged its git branch themselves.
        commit = record.merge_commit if record.landed_at else record.source_commit
        diff = replace(diff, commit=commit, note=f"Its pull request is {url}" if url else "")
    elif record and found.held:
        diff = replace(diff, state="held", commit=found.held.commit, checked=found.held.checked)
        if found.head() != diff.commit:
            note = "Its worktree has other commits since. They are checked and held before landing."
            diff = replace(diff, note=note)
    else:
        return _unfinished(config, found, diff)
    # Exactly what was checked. Until it lands that is on no branch, so git may have pruned it.
    if record.merge_commit and git.commit_of(repo, record.merge_commit):
        return replace(diff, base=reverting.before(record), tip=record.merge_commit)
    if tip := record.source_commit and git.commit_of(repo, record.source_commit):
        return replace(diff, base=own_base(config, found, tip), tip=tip)
    return replace(diff, note=f"{repo} no longer has its commits.")


def _with_verdict(diff: Diff, verdict: VerificationShape | None) -> Diff:
    """Work that is under way or kept may have changed since."""
    if verdict is None or diff.state in ("running", "kept"):
        return diff
    return replace(diff, note=f"{verdict['words']} {diff.note}".strip())


def _unfinished(config: Config, found: Found, diff: Diff) -> Diff:
    diff = replace(diff, state="running" if found.is_in_use else "kept", commit=found.head())
    if diff.commit is None:
        is_planned = found.ours and found.ours.state == "planned"
        return replace(diff, note="It has not started.") if is_planned else diff
    diff = replace(diff, base=own_base(config, found, diff.commit))
    if not (found.path / ".git").exists():
        return replace(diff, tip=diff.commit)
    note = "Some of it is not committed." if git.uncommitted(found.path) else ""
    if note and found.is_in_use and (loan := git.lent(found.path)) and loan.branch:
        note = "It is in the sandbox. Its commits reach the branch when its run ends."
    return replace(diff, worktree=found.path, note=note)


def _files(diff: Diff) -> Iterator[File]:
    fields = iter(_compare(diff, ("--raw", "--numstat", "-z")).split("\0"))
    # All the raw entries come first, and then the counts in the same order.
    statuses = []
    for field in fields:
        if field.startswith(":"):
            letter = field.split()[-1][0]
            old = next(fields) if letter == "R" else None
            statuses.append((next(fields), old, _STATUSES.get(letter, "modified")))
        elif field:
            added, removed, path = field.split("\t", 2)
            path = path or [next(fields), next(fields)][1]
            _, old, status = next(each for each in statuses if each[0] == path)
            counts = (0, 0) if added == "-" else (int(added), int(removed))
            yield File(path, old, status, *counts, added == "-")


def _compare(diff: Diff, flags: tuple[str, ...], *paths: str) -> str:
    if diff.base is None:
        return ""
    args = (*_DIFF, *flags, diff.base, *filter(None, [diff.tip]), "--", *paths)
    with _index(diff.worktree) as index:
        done = git.attempt(diff.worktree or diff.repo, *args, timeout=git.SLOW, index=index)
    if done.status != 0:
        raise git.failure(diff.repo, args[1:], done)
    return done.stdout


@contextmanager
def _index(worktree: Path | None) -> Iterator[Path | None]:
    """A copy that knows the new files too. The real one stays free for the agent at work."""
    own = worktree and git.linked_dir(worktree)
    if worktree is None or own is None or not (own / "index").exists():
        yield None
        return
    with TemporaryDirectory() as folder:
        # With its time, by which git tells an edit made in the same moment.
        index = Path(shutil.copy2(own / "index", folder))
        flags = ("--intent-to-add", "--ignore-errors")
        git.attempt(worktree, "-c", "core.splitIndex=false", "add", *flags, ".", index=index)
        yield index
