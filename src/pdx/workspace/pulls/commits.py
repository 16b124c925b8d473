"""Commits that Hope makes or pushes for a pull request, held to the repo's own rules."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from pdx.config.sections.landing import RepoSettings
from pdx.system.commands import Finished
from pdx.workspace import git
from pdx.workspace.landing import merging
from pdx.workspace.landing.merging import MERGE, NO_GIT_HOOKS
from pdx.workspace.landing.source import Source, listed
from pdx.workspace.landing_errors import Mendable
from pdx.workspace.target import Target

_SAID_CHARACTERS = 3000
_LOOKED_AT = 20


@contextmanager
def maker(target: Target, settings: RepoSettings, source: Source, base: str) -> Iterator["Maker"]:
    with merging.workbench(target, settings, source.worktree, base, "merge") as (path, flags):
        yield Maker(path, flags, source, target.ref)


@dataclass(frozen=True)
class Maker:
    """A scratch checkout. No ref moves, and each method returns the commit that it ends on."""

    checkout: Path
    flags: Sequence[str]
    source: Source
    trunk_ref: str

    def merge(self, commit: str, name: str, how: str, *options: str) -> str:
        """`name` is the commit's for people, and `how` is the command that does it by hand."""
        message = f"Merge branch '{name}' into {self.source.branch}"
        # A rule for messages has passed the agent's own subjects, and may ask for a sign-off.
        messages = (message, f"{self._subject()}\n\n{message}")
        sign_offs = ["--signoff"] if self._signs_off() else ["--no-signoff", "--signoff"]
        for text, sign_off in product(messages, sign_offs):
            done = self._attempt(*MERGE, *options, sign_off, "-m", text, commit)
            if done.status == 0 or self._conflicts() or merging.is_about_signing(_said(done)):
                break
            self._read("reset", "--quiet", "--hard")
        return self._ended(done, name, how)

    def pick(self, commits: Sequence[str], name: str, how: str) -> str:
        keep = ("--allow-empty", "--allow-empty-message", "--keep-redundant-commits")
        return self._ended(self._attempt("cherry-pick", *keep, *commits), name, how)

    def objection(self, commit: str) -> str | None:
        """What the commit-msg git hook says against its message. git 2.31 has no `hook run`."""
        message = self._read("log", "-1", "--no-show-signature", "--format=%B", commit, "--")
        head = self._read("rev-parse", "HEAD")
        aside = ("commit-tree", "--no-gpg-sign", "-p", head, "-m", "aside", f"{head}^{{tree}}")
        trial = ("-s", "ours", "--no-gpg-sign", "-m", message or ".", self._read(*aside))
        # Unlike a commit, a merge does not run the pre-commit git hook, which judges files.
        done = self._attempt(*MERGE, *trial)
        self._read("reset", "--quiet", "--hard", head)
        return _said(done) if done.status else None

    def signed_off(self, commit: str) -> str:
        self._read("reset", "--quiet", "--hard", commit)
        amend = ("commit", "--amend", "--allow-empty", "--no-edit", "--no-gpg-sign", "--signoff")
        self._read(*NO_GIT_HOOKS, *amend)
        return self._read("rev-parse", "HEAD")

    def signed(self, commits: Sequence[str]) -> str:
        """Copies with the same trees, authors and messages. `commits` are oldest first."""
        copies: dict[str, str] = {}
        for commit in commits:
            facts = self._read("log", "-1", "--no-show-signature", "--format=%P", commit, "--")
            parents = [word for each in facts.split() for word in ("-p", copies.get(each, each))]
            bare = ("commit-tree", "--no-gpg-sign", *parents, "-m", "bare", f"{commit}^{{tree}}")
            self._read("reset", "--quiet", "--hard", self._read(*bare))
            amend = ("commit", "--amend", "--allow-empty", "--allow-empty-message", "--gpg-sign")
            done = self._attempt(*NO_GIT_HOOKS, *amend, "--cleanup=verbatim", "-C", commit)
            if done.status != 0:
                raise merging.cannot_sign(self.source.repo, _said(done))
            copies[commit] = self._read("rev-parse", "HEAD")
        return copies[commits[-1]]

    def _signs_off(self) -> bool:
        """She signs off where the person's settings or the branch's commits do."""
        repo, form = self.source.repo, "--format=%(trailers:key=Signed-off-by)"
        is_set = git.ask(repo, "config", "--type=bool", "format.signOff") == "true"
        return is_set or bool(self._log(form).strip())

    def _subject(self) -> str:
        return self._log("--no-merges", "--format=%s").partition("\n")[0]

    def _log(self, *flags: str) -> str:
        own = (str(self.source.commit), f"^{self.trunk_ref}", "--")
        flags += ("--no-show-signature", "--ignore-missing", f"--max-count={_LOOKED_AT}")
        return git.run(self.source.repo, "log", *flags, *own)

    def _ended(self, done: Finished, name: str, how: str) -> str:
        if done.status == 0:
            return self._read("rev-parse", "HEAD")
        if files := self._conflicts():
            raise Mendable(
                f"{self.source.branch} has a merge conflict with {name} in:\n\n{listed(files)}\n\n"
                f"Run `{how}`, resolve the conflict and commit."
            )
        if merging.is_about_signing(said := _said(done)):
            raise merging.cannot_sign(self.source.repo, said)
        raise Mendable(
            f"git would not bring {name} into {self.source.branch}. It said:\n\n{said}\n\n"
            f"Run `{how}`, and commit in a way that the repo's rules allow."
        )

    def _conflicts(self) -> list[str]:
        return merging.conflicts(self.checkout, self.flags)

    def _attempt(self, *args: str) -> Finished:
        return merging.attempt(self.checkout, self.flags, *args)

    def _read(self, *args: str) -> str:
        if (done := self._attempt(*args)).status != 0:
            raise git.failure(self.checkout, args, done)
        return done.stdout.strip()


def _said(done: Finished) -> str:
    return (done.stderr + done.stdout).strip()[-_SAID_CHARACTERS:]
