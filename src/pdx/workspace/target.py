"""The trunk that work is cut from and lands on: the remote's if there is one to land on."""

import hashlib
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pdx.config.sections.landing import RepoSettings
from pdx.system.commands import Finished, TimedOut
from pdx.system.paths import Paths
from pdx.workspace import git, trunk
from pdx.workspace.landing_errors import MustWait

# Whatever the person's config says, a fetch of ours moves one ref.
_ONE_REF = (
    *("--quiet", "--refmap=", "--no-tags", "--no-prune", "--no-write-fetch-head"),
    *("--no-recurse-submodules", "--no-auto-gc"),
)
_FETCH_TRIES = 5
_MISSING = "couldn't find remote ref"
_LOCK = re.compile(r"Unable to create '(.*\.lock)': File exists")


def tracking_ref(remote: str, name: str) -> str:
    if re.fullmatch(r"\w[\w-]*", remote):
        return f"refs/remotes/{remote}/{name}"
    # An address is no part of a ref's name.
    return f"refs/pdx/{hashlib.sha256(remote.encode()).hexdigest()[:8]}/{name}"


@dataclass(frozen=True)
class Target:
    paths: Paths
    repo: Path
    name: str
    remote: str | None

    @classmethod
    def of(cls, paths: Paths, repo: Path, settings: RepoSettings) -> "Target":
        remote = settings.remote if settings.lands_on_remote else None
        return cls(paths, repo, trunk.name(repo, settings.trunk), remote)

    @property
    def ref(self) -> str:
        if self.remote is None:
            return f"refs/heads/{self.name}"
        return tracking_ref(self.remote, self.name)

    @property
    def label(self) -> str:
        """As a person or an agent would type it: `main`, or `origin/main`."""
        return self.ref.removeprefix("refs/heads/").removeprefix("refs/remotes/")

    def tip(self) -> str:
        """Where it stood when it was last fetched."""
        fetched = self.remote and git.commit_of(self.repo, self.ref)
        return fetched or trunk.tip(self.repo, self.name)

    def fetch(self, seconds: float = git.SLOW) -> str:
        """Where it stands now. Raises `MustWait` if the remote will not say."""
        if self.remote is None:
            return self.tip()
        if (done := self._fetch(seconds)).status != 0:
            raise self.unreachable(done.stderr)
        return self.tip()

    def fetch_if_there(self, seconds: float = git.SLOW) -> str | None:
        """As `fetch`, for the branch of a pull request, which the remote need not have."""
        if (done := self._fetch(seconds)).status == 0:
            return self.tip()
        if _MISSING in done.stderr:
            return None
        raise self.unreachable(done.stderr)

    def fetch_commit(self, remote: str, commit: str) -> None:
        """If that remote will give it. No ref moves."""
        git.attempt(self.repo, "fetch", *_ONE_REF, "--", remote, commit)

    def _fetch(self, seconds: float) -> Finished:
        refs = f"+refs/heads/{self.name}:{self.ref}"
        for _ in range(_FETCH_TRIES):
            try:
                args = ("fetch", *_ONE_REF, "--", str(self.remote), refs)
                done = git.attempt(self.repo, *args, timeout=seconds)
            except TimedOut as error:
                done = Finished(1, "", error.message)
            # Another fetch moved the ref at the same moment.
            if "cannot lock ref" not in done.stderr or _LOCK.search(done.stderr):
                break
        return done

    def latest(self) -> str:
        """For work that can start from a trunk that is a little old."""
        with suppress(MustWait):
            return self.fetch(git.QUICK)
        return self.tip()

    def unreachable(self, said: str) -> MustWait:
        where, remote = shlex.quote(str(self.repo)), shlex.quote(self.remote or "")
        if found := _LOCK.search(said):
            lock = self.repo / found[1]
            return MustWait(
                "remote",
                f"git's {lock.name} is taken in {lock.parent}",
                "If no git command is at work there, a crash left it: remove it.",
                f"rm {shlex.quote(str(lock))}",
            )
        is_missing = _MISSING in said
        if is_missing and (default := self._remotes_default()):
            return MustWait(
                "remote",
                f"{self.remote} has no branch {self.name}",
                f"Its default branch is {default}. Make that the trunk of {self.repo}.",
                f"pdx repo add {where} --trunk {shlex.quote(default)}",
                needs_person=True,
            )
        if is_missing:
            return MustWait(
                "remote",
                f"{self.remote} has no branch {self.name}",
                f"Work from {self.repo} lands on that branch, and the box pushes no commit of "
                "yours. Push it, with all your commits, or set `trunk` under [landing] in "
                "supervisor.toml.",
                f"git -C {where} push {remote} {shlex.quote(self.name)}",
                needs_person=True,
            )
        is_name = self.ref.startswith("refs/remotes/")
        if is_name and self.remote not in git.run(self.repo, "remote").split("\n"):
            return MustWait(
                "remote",
                f"There is no remote {self.remote} in {self.repo}",
                "Add it, or change `remote` or `push` under [landing] in supervisor.toml.",
                f"git -C {where} remote add {remote} URL",
                needs_person=True,
            )
        return MustWait(
            "remote",
            f"Cannot reach {self.remote} from {self.repo}",
            f"git said:\n\n{said.strip()[-2000:]}\n\nThe box tries again, ever less often. "
            "Once the network or the login is fixed, `pdx resume` tries at once.",
        )

    def _remotes_default(self) -> str | None:
        with suppress(TimedOut):
            said = git.attempt(self.repo, "ls-remote", "--symref", "--", str(self.remote), "HEAD")
            if found := re.match(r"ref: refs/heads/(\S+)", said.stdout):
                return found[1]
        return None
