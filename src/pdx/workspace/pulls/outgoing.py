"""The commit that is pushed: the task's own work alone, as the repo's rules for commits want it."""

import shlex

from pdx.workspace import git
from pdx.workspace.changes import reverting
from pdx.workspace.landing import merging, ownership
from pdx.workspace.landing.change import Change
from pdx.workspace.landing.source import Source
from pdx.workspace.landing_errors import Mendable
from pdx.workspace.pulls import commits
from pdx.workspace.pulls.branch import Branch


def prepare(branch: Branch, work: Change, tip: str, theirs: str | None) -> str:
    """`tip` is the trunk's, and `theirs` the remote branch's, which the work already contains."""
    source, public = work.source, [tip, *filter(None, [theirs])]
    if work.own.foreign_tips:
        source = branch.move(source, _without_foreign_commits(branch, work, tip, theirs))
    source = _with_sign_off_on_undo(branch, source, tip)
    new = ownership.walk(source.repo, [str(source.commit)], *public)
    _judge_messages(branch, source, tip, [id for id, each in new.items() if len(each.parents) < 2])
    if branch.is_ours(source) and _lacks_signature(source, list(new)):
        with commits.maker(branch.trunk, branch.settings, source, tip) as maker:
            source = branch.move(source, maker.signed(list(new)))
    return str(source.commit)


def _without_foreign_commits(branch: Branch, work: Change, tip: str, theirs: str | None) -> str:
    commit = merging.transplant(branch.trunk, branch.settings, work, tip)
    if theirs is None:
        return commit
    label = branch.there.label
    how = shlex.join(["git", "-C", str(work.source.worktree), "merge", "-s", "ours", label])
    with commits.maker(branch.trunk, branch.settings, work.source, commit) as maker:
        return maker.merge(theirs, label, how, "-s", "ours")


def _with_sign_off_on_undo(branch: Branch, source: Source, tip: str) -> Source:
    """Hope made that commit, so she gives it what the rule lacks. An agent signs off her own."""
    repo, commit = source.repo, str(source.commit)
    if not git.has_hook(repo, source.worktree, "commit-msg") or not reverting.is_undo(repo, commit):
        return source
    with commits.maker(branch.trunk, branch.settings, source, tip) as maker:
        if maker.objection(commit) and not maker.objection(better := maker.signed_off(commit)):
            return branch.move(source, better)
    return source


def _judge_messages(branch: Branch, source: Source, tip: str, new: list[str]) -> None:
    """An agent may have passed the git hook by, and git runs none for a copy or an undo."""
    if not new or not git.has_hook(source.repo, source.worktree, "commit-msg"):
        return
    with commits.maker(branch.trunk, branch.settings, source, tip) as maker:
        for commit in new:
            if said := maker.objection(commit):
                name = git.run(source.repo, "log", "-1", "--format=%h (%s)", commit, "--")
                raise Mendable(
                    f"The commit-msg git hook refuses the message of {name}. It said:\n\n{said}\n\n"
                    f"That commit has not been pushed. Reword it in {source.worktree}."
                )


def _lacks_signature(source: Source, new: list[str]) -> bool:
    """An agent in a sandbox cannot reach the person's key."""
    if not new or git.ask(source.repo, "config", "--type=bool", "commit.gpgSign") != "true":
        return False
    texts = (git.run(source.repo, "cat-file", "commit", each) for each in new)
    return any("\ngpgsig" not in text.partition("\n\n")[0] for text in texts)
