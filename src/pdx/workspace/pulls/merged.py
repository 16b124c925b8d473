"""A pull request has been merged: its work becomes a landing like any other."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pdx.config.load import Config
from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import PdxError
from pdx.domain.moves import SETTLE
from pdx.domain.records import BROKEN, HELD, SYSTEM_RUN, Task
from pdx.store import repair
from pdx.store.db import Store
from pdx.store.enqueue import enqueue
from pdx.store.graph import moves, pieces
from pdx.store.landing import awaiting, held, pull_requests, stuck, waits
from pdx.store.landing.pull_requests import PullRequest
from pdx.store.records import scopes, tasks, validation, worktrees
from pdx.store.transaction import Tx
from pdx.workspace import git, land_tasks
from pdx.workspace import worktrees as clearing
from pdx.workspace.changes import finding
from pdx.workspace.landing import ownership, parking, results
from pdx.workspace.landing_errors import MustWait
from pdx.workspace.settings import settings_for
from pdx.workspace.target import Target

_MOST_COMMITS = 1000


@dataclass(frozen=True)
class _Merge:
    # On trunk: the newest commit that the forge made, and the one before its first.
    commit: str
    base: str
    # The newest commit of the worktree that it carried.
    source: str
    # The worktree has commits that came too late for it.
    leaves_work: bool
    # A candidate that has the same tree.
    candidate: str | None
    # Doubt's task, if she read what was merged.
    verify_task_id: str | None = None


def record(
    store: Store, config: Config, scope_id: str, merge_commit: str | None, head: str
) -> bool:
    """Safe to repeat. False if the trunk that git fetches does not have the merge yet."""
    with store.read() as tx:
        pull, landings = pull_requests.of_scope(tx, scope_id), worktrees.landings(tx, scope_id)
        directory = Path(scopes.get(tx, scope_id).parent_repo_path or "")
        ours = worktrees.get(tx, scope_id)
        if pull is None or _is_recorded(tx, pull):
            return True
    settings = settings_for(config, directory)
    target = Target.of(config.paths, finding.repo_of(directory), settings)
    try:
        tip = target.fetch(git.QUICK)
    except MustWait:
        return False
    commit = git.commit_of(target.repo, merge_commit or head)
    if commit is None or not git.contains(target.repo, tip, commit):
        return False
    local = git.commit_of(target.repo, f"refs/heads/{ours.branch}") if ours else None
    merge = _read(target, settings, pull, landings, commit, head, local)
    with store.write() as tx:
        if _is_recorded(tx, pull):
            return True
        land = _settle(tx, target, settings, pull, merge)
        facts = {"merge_commit": commit, "head_commit": head, "pushed_commit": merge.source}
        pull_requests.note(tx, pull.id, state="merged", task_id=land.id, ended_at=tx.now, **facts)
    follow_up(store, config, pull.id)
    return True


def follow_up(store: Store, config: Config, pull_id: str) -> None:
    """Move the person's trunk and remove the worktree. It is done again if it was cut short."""
    with store.read() as tx:
        pull = pull_requests.get(tx, pull_id)
        land, ours = tasks.get(tx, pull.task_id), worktrees.get(tx, pull.scope_id)
        directory = Path(scopes.get(tx, pull.scope_id).parent_repo_path or "")
        is_idle = not worktrees.in_use(tx, pull.scope_id)
    settings = settings_for(config, directory)
    target = Target.of(config.paths, finding.repo_of(directory), settings)
    parking.follow_remote(store, land.scope_id, target, settings)
    if ours and is_idle and ours.state != "removed":
        clearing.tidy(store, config, ours)


def _is_recorded(tx: Tx, pull: PullRequest) -> bool:
    landings = worktrees.landings(tx, pull.scope_id)
    return any(each.landed_at and each.pull_request_url == pull.url for each in landings)


def _read(
    target: Target,
    settings: RepoSettings,
    pull: PullRequest,
    landings: list[worktrees.Landing],
    commit: str,
    head: str,
    local: str | None,
) -> _Merge:
    repo, source = target.repo, pull.pushed_commit
    if git.commit_of(repo, head) is None:
        # Somebody else pushed it, and the forge may have deleted the branch since.
        with suppress(PdxError):
            target.fetch_commit(settings.head_remote, head)
    if _contains(repo, head, local):
        source = str(local)
    elif _contains(repo, source, head):
        # Hope's last push came after the merge.
        source = head
    known = [each for each in landings if each.merge_commit and not each.landed_at]
    same = (e.merge_commit for e in reversed(known) if _same_tree(repo, commit, e.merge_commit))
    # Commits that others pushed after Hope's were read by nobody here.
    is_as_pushed = head == pull.pushed_commit
    verified = (e.verify_task_id for e in landings if is_as_pushed and e.task_id == pull.task_id)
    checked_on = next((each.base_commit for each in reversed(landings) if each.base_commit), None)
    return _Merge(
        commit,
        _trunk_before(repo, commit, [source, head], checked_on),
        source,
        local is not None and not _contains(repo, source, local),
        next(same, None),
        next(verified, None),
    )


def _trunk_before(repo: Path, commit: str, heads: list[str], checked_on: str | None) -> str:
    """A merge or a squash is one commit. A rebase is as many as the pull request had."""
    is_fast_forward = commit in heads
    without = checked_on if is_fast_forward and checked_on else commit
    theirs = {each.likeness for each in ownership.walk(repo, heads, without).values()}
    flags = ("--first-parent", "--no-show-signature", f"--max-count={_MOST_COMMITS}")
    lines = git.run(repo, "log", *flags, f"--format=%H {ownership.LIKENESS}", commit, "--")
    line = [each.partition(" ") for each in lines.split("\n")]
    is_copy = line[0][2] in theirs
    before = next((id for id, _, like in line[1:] if not is_copy or like not in theirs), commit)
    # A branch that has had trunk merged in leads back past the trunk that it was put on.
    if is_fast_forward and _contains(repo, commit, checked_on):
        return str(checked_on) if _contains(repo, checked_on, before) else before
    return before


def _settle(
    tx: Tx, target: Target, settings: RepoSettings, pull: PullRequest, merge: _Merge
) -> Task:
    land = _waiting_land(tx, pull, merge) or _new_land(tx, pull)
    result: results.Result = {"landed": True, "commit": merge.commit, "trunk": target.name}
    result["branch"], result["url"] = pull.branch, pull.url
    checked = results.say_if_checked(tx, settings, result, merge.candidate)
    worktrees.note_landing(tx, land.id, verify_task_id=merge.verify_task_id)
    results.say_if_verified(tx, settings, result, land.id)
    if settings.check and merge.candidate is None:
        result["check"] = "unchecked: trunk or the branch had changed since the check passed"
    worktrees.note_landing(
        tx,
        land.id,
        source_commit=merge.source,
        base_commit=merge.base,
        merge_commit=merge.commit,
        landed_at=tx.stamp,
        pull_request_url=pull.url,
    )
    told: dict[str, Any] = {
        "commit": merge.commit,
        "trunk": target.name,
        "checked": checked,
        "url": pull.url,
    }
    tx.event("land.landed", task_id=land.id, actor_run_id=SYSTEM_RUN, **told)
    tasks.park(tx, land.id, None)
    land = moves.apply(tx, tasks.get(tx, land.id), SETTLE, actor_run_id=SYSTEM_RUN, result=result)
    waits.end_unneeded(tx)
    return land


def _waiting_land(tx: Tx, pull: PullRequest, merge: _Merge) -> Task | None:
    """The land task that was only there for this pull request. Mends that have not begun go."""
    why, scope_id = "its pull request was merged", pull.scope_id
    for task_id in worktrees.tasks_with(tx, scope_id, "queued", "failed", "dead_letter"):
        task = tasks.get(tx, task_id)
        if task.origin == "system" and task.capability != land_tasks.LAND:
            repair.cancel(tx, SYSTEM_RUN, task.id, why)
    for land in land_tasks.land_tasks(tx, scope_id):
        is_its = land.origin == "system" or land_tasks.landing_of(tx, land).pull_request_url
        if not is_its or not pieces.is_unfinished(tx, land) or land.status in HELD:
            continue
        if land.status in BROKEN and not merge.leaves_work:
            repair.replay_by_person(tx, land.id, why)
        stuck.stop_waiting_for_cancelled(tx, land.id, SYSTEM_RUN)
        if not merge.leaves_work and not tasks.get(tx, land.id).blockers:
            held.requeue(tx, land.id)
            return land
        # Hope offers the rest in another pull request.
        awaiting.requeue(tx, land.id)
    return None


def _new_land(tx: Tx, pull: PullRequest) -> Task:
    """The one that opened the pull request is done, and its result stays as it was."""
    last = tasks.get(tx, pull.task_id)
    land = enqueue(
        tx,
        run_id=SYSTEM_RUN,
        origin="system",
        scope_id=scopes.upsert(tx, "repo", scopes.get(tx, pull.scope_id).parent_repo_path).id,
        capability=land_tasks.LAND,
        title=validation.fitted(tx, last.title),
        body=f"{pull.url} was merged.",
        chain="none",
        chain_id=last.chain_id,
        causes=[last.id],
        vouched=True,
    ).task
    worktrees.add_landing(tx, land.id, pull.scope_id)
    return land


def _contains(repo: Path, history: str | None, commit: str | None) -> bool:
    """Either may be a commit that this repo has never had, or has pruned."""
    both = [each and git.commit_of(repo, each) for each in (history, commit)]
    return all(both) and git.contains(repo, str(history), str(commit))


def _same_tree(repo: Path, *commits: str | None) -> bool:
    trees = {git.ask(repo, "rev-parse", "-q", "--verify", f"{each}^{{tree}}") for each in commits}
    return len(trees) == 1
