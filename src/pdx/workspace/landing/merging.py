"""Putting a change on top of a commit, by merge, squash or rebase. No ref moves."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import fill

from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import Invalid
from pdx.system.commands import Finished
from pdx.workspace import checkouts, git
from pdx.workspace.isolation.files import SPARSE_WITH_HOOKS
from pdx.workspace.landing.change import Change
from pdx.workspace.landing.scratch import place, with_hooks
from pdx.workspace.landing.source import Source, listed
from pdx.workspace.landing_errors import Mendable, MustWait, Untidy
from pdx.workspace.target import Target

# A remembered resolution would pick a side with nobody looking.
_PLAINLY = ("-c", "rerere.enabled=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false")
_UNVERIFIED = "--no-verify-signatures"
MERGE = ("merge", "--no-ff", "--commit", "--no-edit", "--no-log", _UNVERIFIED)
NO_GIT_HOOKS = ("-c", "core.hooksPath=/dev/null")
_GIT_HOOKS = {
    "merge": ("pre-merge-commit", "prepare-commit-msg", "commit-msg"),
    "squash": ("pre-commit", "prepare-commit-msg", "commit-msg"),
    "rebase": (),
}
_LISTED_COMMITS = 50


def combine(target: Target, settings: RepoSettings, change: Change, base: str) -> str:
    """The commit that trunk would move to. It is `base` if a linear history would gain nothing."""
    # In a pull request it is only checked, and never pushed, so no git hook judges it.
    judged_as = settings.method if settings.mode == "merge" else None
    with _merger(target, settings, change, base, judged_as) as merger:
        if settings.method == "squash":
            return merger.squash()
        if settings.method == "rebase":
            return merger.rebase()
        work = change.source
        if change.own.foreign_tips:
            work = replace(work, commit=merger.rebase())
            merger.reset()
        # Scripts read the title from the first line of the body.
        message = merger.message(f'Merge "{change.title}" into {target.name}', change.title)
        return merge(merger.checkout, work, target.label, message, merger.flags)


def transplant(target: Target, settings: RepoSettings, change: Change, base: str) -> str:
    """The change's own commits alone, on top of `base`."""
    with _merger(target, settings, change, base, "rebase") as merger:
        return merger.rebase()


def merge(
    checkout: Path, source: Source, onto: str, message: str, flags: Sequence[str] = ()
) -> str:
    """Always a merge commit, so the trunk's first parents are exactly the results checked."""
    args = (*MERGE, "--cleanup=whitespace", "-m", message, str(source.commit))
    if (done := attempt(checkout, flags, *args)).status != 0:
        raise _refusal(checkout, flags, source, onto, _merge_command(source, onto), done)
    return git.run(checkout, "rev-parse", "HEAD")


def summary(repo: Path, merged: str, base: str | None = None) -> str:
    """The commits and the files that `merged` adds to `base`, by default its first parent."""
    base = base or f"{merged}^1"
    log = ("log", "--no-merges", "--no-show-signature", "--reverse", "--format=%h %s")
    commits = git.run(repo, *log, f"{base}..{merged}", "--")
    files = git.run(
        repo, "diff", "--no-color", "--stat=100", "--stat-count=200", base, merged, "--"
    )
    return f"{commits}\n\n{files}"


def catch_up(change: Change, onto: str) -> str:
    """The command that brings trunk into the change's worktree, and nothing foreign."""
    own, there = change.own, f"git -C {shlex.quote(str(change.source.worktree))}"
    if not own.foreign_tips:
        return _merge_command(change.source, onto)
    if not own.merges and not own.is_interleaved:
        return f"{there} rebase --onto {shlex.quote(onto)} {own.foreign_tips[0][:12]}"
    commits = " ".join(each[:12] for each in own.commits)
    return f"{there} reset --keep {shlex.quote(onto)} && {there} cherry-pick {commits}"


def cannot_sign(repo: Path, said: str) -> MustWait:
    return MustWait(
        "passing",
        f"git cannot sign a commit in {repo}",
        f"git said:\n\n{said}\n\nUnlock the signing key. The box tries again.",
    )


def _merge_command(source: Source, onto: str) -> str:
    ff = ["--ff"] if git.ask(source.repo, "config", "merge.ff") == "only" else []
    return shlex.join(["git", "-C", str(source.worktree), "merge", *ff, onto])


@contextmanager
def _merger(
    target: Target, settings: RepoSettings, change: Change, base: str, judged_as: str | None
) -> Iterator["_Merger"]:
    with workbench(target, settings, change.source.worktree, base, judged_as) as (path, flags):
        yield _Merger(path, flags, change, base, target.label)


@contextmanager
def workbench(
    target: Target, settings: RepoSettings, worktree: Path, base: str, judged_as: str | None
) -> Iterator[tuple[Path, Sequence[str]]]:
    """A scratch checkout, and git's flags there. `judged_as` is the method whose git hooks run.

    Files are written only for what reads them: the repo's git hooks and merge drivers.
    """
    paths, repo = target.paths, target.repo
    has_git_hook = judged_as and git.has_hook(repo, worktree, *_GIT_HOOKS[judged_as])
    drivers = git.ask(repo, "config", "--get-regexp", r"^merge\..*\.driver$") or ""
    attributes = ("grep", "--quiet", "-e", "merge=", base, "--", ":(glob)**/.gitattributes")
    if has_git_hook or (drivers and git.ask(repo, *attributes) is not None):
        with with_hooks(paths, repo, base, settings) as path:
            flags = SPARSE_WITH_HOOKS if git.twin(path) else ()
            git.run(path, *flags, "reset", "--quiet", "--hard", timeout=git.SLOW)
            yield path, flags if judged_as else (*flags, *NO_GIT_HOOKS)
    else:
        with place(paths, repo) as path:
            checkouts.add_empty(paths, repo, path, base)
            yield path, checkouts.SPARSE


@dataclass(frozen=True)
class _Merger:
    """A scratch checkout that starts at `base`."""

    checkout: Path
    flags: Sequence[str]
    change: Change
    base: str
    onto: str

    def squash(self) -> str:
        self._stage_whole_change()
        if self._read("write-tree") == self._tree(self.base):
            return self.base
        commit = ("commit", "--quiet", "--cleanup=whitespace", "-m")
        done = self._attempt(*commit, self.message(self.change.title))
        # A rule for messages has passed the agent's own subjects, if not the task's title.
        if done.status != 0 and (subjects := self._subjects()):
            done = self._attempt(*commit, self.message(subjects[-1], fill(self.change.title)))
        self._require(done)
        return self._read("rev-parse", "HEAD")

    def rebase(self) -> str:
        """Commit by commit if that gives the whole change. A merge may hold part of it."""
        own = self.change.own
        whole = self.squash() if own.merges else None
        if whole:
            self.reset()
        if whole and not own.commits:
            return whole
        keep = ("--ff", "--allow-empty", "--allow-empty-message", "--keep-redundant-commits")
        done = self._attempt("cherry-pick", *keep, *own.commits)
        if whole and (done.status != 0 or self._tree("HEAD") != self._tree(whole)):
            return whole
        if done.status != 0 and len(own.commits) > 1:
            # Its first commits may conflict where the change as a whole does not.
            self.reset()
            return self.squash()
        self._require(done)
        gains = self._tree("HEAD") != self._tree(self.base)
        return self._read("rev-parse", "HEAD") if gains else self.base

    def reset(self) -> None:
        self._attempt("cherry-pick", "--quit")
        self._require(self._attempt("reset", "--quiet", "--hard", self.base))

    def message(self, subject: str, *more: str) -> str:
        subjects = [each for each in self._subjects() if each not in (subject, *more)]
        body = "\n".join(f"- {each[:96]}" for each in subjects)
        trailers = f"Pdx-Branch: {self.change.source.branch}\nPdx-Task: {self.change.task_id}"
        trailers += "".join(f"\n{each}" for each in self._sign_offs())
        return "\n\n".join(filter(None, [subject, *more, body, trailers]))

    def _stage_whole_change(self) -> None:
        head, own = str(self.change.source.commit), self.change.own
        if not own.foreign_tips:
            self._require(self._attempt("merge", "--squash", "--ff", _UNVERIFIED, head))
        elif own.is_interleaved and not own.merges:
            self._require(self._attempt("cherry-pick", "--no-commit", *own.commits))
        elif not own.is_interleaved and (rest := self._all_but_the_change()):
            as_one = ("commit-tree", "--no-gpg-sign", "-m", "all", "-p", rest, self._tree(head))
            self._require(self._attempt("cherry-pick", "--no-commit", self._read(*as_one)))
        else:
            raise Mendable(
                f"{self.change.source.branch} is mixed with commits that {self.onto} does not "
                f"have, and that are not its own: {', '.join(c[:12] for c in own.foreign_tips)}. "
                f"To keep its own alone, run `{catch_up(self.change, self.onto)}`."
            )

    def _all_but_the_change(self) -> str | None:
        """One commit with the branch's foreign commits and its part of trunk, if they merge."""
        head, foreign = str(self.change.source.commit), self.change.own.foreign_tips
        shared = (git.ask(self.checkout, "merge-base", "--all", head, self.base) or "").split()
        first, *others = self._read("merge-base", "--independent", *foreign, *shared).split()
        if not others:
            return first
        self._require(self._attempt("reset", "--quiet", "--hard", first))
        merging = (*NO_GIT_HOOKS, *MERGE, "--no-gpg-sign", "-m", "rest")
        merged = all(self._attempt(*merging, other).status == 0 for other in others)
        rest = self._read("rev-parse", "HEAD")
        self.reset()
        return rest if merged else None

    def _subjects(self) -> list[str]:
        return self._of_own_commits("%s")

    def _sign_offs(self) -> list[str]:
        lines = self._of_own_commits("%(trailers:key=Signed-off-by,unfold)")
        return [*dict.fromkeys(filter(None, lines))]

    def _of_own_commits(self, form: str) -> list[str]:
        if not (commits := self.change.own.commits[:_LISTED_COMMITS]):
            return []
        args = ("--no-walk=unsorted", "--no-show-signature", f"--format={form}")
        return self._read("log", *args, *commits, "--").split("\n")

    def _tree(self, commit: str) -> str:
        return git.run(self.checkout, "rev-parse", f"{commit}^{{tree}}")

    def _attempt(self, *args: str) -> Finished:
        return attempt(self.checkout, self.flags, *args)

    def _read(self, *args: str) -> str:
        self._require(done := self._attempt(*args))
        return done.stdout.removesuffix("\n")

    def _require(self, done: Finished) -> None:
        if done.status != 0:
            how = catch_up(self.change, self.onto)
            raise _refusal(self.checkout, self.flags, self.change.source, self.onto, how, done)


def attempt(checkout: Path, flags: Sequence[str], *args: str) -> Finished:
    settings = (*flags, *_PLAINLY, *git.identity(checkout))
    return git.attempt(checkout, *settings, *args, timeout=git.SLOW)


def conflicts(checkout: Path, flags: Sequence[str]) -> list[str]:
    entries = git.run(checkout, *flags, "ls-files", "--unmerged", "-z").split("\0")
    return [*dict.fromkeys(entry.partition("\t")[2] for entry in entries if entry)]


def is_about_signing(said: str) -> bool:
    return "failed to write commit object" in said or "failed to sign" in said


def _refusal(
    checkout: Path, flags: Sequence[str], source: Source, onto: str, how: str, done: Finished
) -> Invalid:
    if files := conflicts(checkout, flags):
        return Mendable(
            f"{source.branch} has a merge conflict with {onto} in:\n\n{listed(files)}\n\n"
            f"Run `{how}`, resolve the conflict and commit."
        )
    said = (done.stderr + done.stdout).strip()[-4000:]
    if is_about_signing(said):
        return cannot_sign(source.repo, said)
    return Untidy(f"git would not put {source.branch} on top of {onto}. It said:\n\n{said}")
