"""Running a repo's check on one commit, in a checkout that holds nothing else."""

import hashlib
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path

from pdx.config.load import effective
from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import Invalid
from pdx.store.landing import verdicts
from pdx.store.transaction import Tx
from pdx.system.paths import Paths
from pdx.workspace import checkouts, git
from pdx.workspace.landing import scratch
from pdx.workspace.landing.job import Job
from pdx.workspace.settings import ConfinedSettings

SETUP_FAILED = "the set-up failed"
_CHECK_KEYS = {"check", "check_seconds", "setup", "setup_seconds", "copy_files"}


@dataclass(frozen=True)
class Verdict(checkouts.Outcome):
    # Tracked files that the set-up or the check changed, so that it judged another tree.
    rewritten: tuple[str, ...] = ()
    # The host that it ran on, if not this machine.
    host: str = ""

    @property
    def known(self) -> verdicts.Known:
        exact = self.passed and not self.rewritten and not self.outside
        return verdicts.Known(self.passed, exact, self.summary, "" if exact else self._doubt)

    @property
    def _doubt(self) -> str:
        if not self.passed:
            return self.evidence
        return f"the check or its set-up changed {', '.join(self.rewritten[:5])}"


STOPPED = Verdict(False, "the check was stopped", "")


class Check:
    """One run of the check. `start` runs it in a thread, which `stop` ends early.

    `fit_out` is given the checkout before its set-up.
    """

    def __init__(
        self,
        paths: Paths,
        repo: Path,
        commit: str,
        settings: RepoSettings,
        fit_out: Callable[[Path], None] = lambda checkout: None,
    ) -> None:
        self._fit_out = fit_out
        self._paths, self._repo, self._commit, self._settings = paths, repo, commit, settings
        self._stopped = False
        self._checkout: Path | None = None
        self.result: Future[Verdict] = Future()

    def start(self) -> "Check":
        threading.Thread(target=self._run_for_result, daemon=True).start()
        return self

    def stop(self) -> None:
        self._stopped = True
        # More than once, since a command may start just after a look for it.
        while not self.result.done():
            if self._checkout:
                checkouts.stop_commands(self._checkout)
            wait([self.result], 0.05)

    def run(self, once_set_up: Callable[[Path], None] | None = None) -> Verdict:
        paths, repo, settings = self._paths, self._repo, self._settings
        confined = checkouts.confines(paths, settings)
        with scratch.scratch(paths, repo, self._commit, confined) as checkout:
            self._checkout = checkout
            self._fit_out(checkout)
            try:
                if not self._stopped:
                    checkouts.furnish(repo, checkout, settings, paths)
            except Invalid as error:
                return Verdict(False, SETUP_FAILED, error.message)
            if self._stopped:
                return STOPPED
            if once_set_up:
                once_set_up(checkout)
            if confined:
                checkouts.lend(paths, checkout)
            outcome = checkouts.run_command(
                settings.check, repo, checkout, settings.check_seconds, paths
            )
            rewritten = self._rewritten(checkout) if outcome.passed else ()
            self._checkout = None
        return Verdict(**vars(outcome), rewritten=rewritten)

    def _rewritten(self, checkout: Path) -> tuple[str, ...]:
        flags = ("--name-only", "-z", "--no-renames", "--ignore-submodules=untracked")
        # Against the commit, not HEAD: a check may have committed, or switched.
        names = git.run(checkout, "diff", *flags, self._commit, "--", timeout=git.SLOW)
        return tuple(filter(None, names.split("\0")))

    def _run_for_result(self) -> None:
        try:
            self.result.set_result(self.run())
        except BaseException as error:
            self.result.set_exception(error)


def placed(job: Job, repo: Path, commit: str, settings: RepoSettings, prefer: str = "") -> Check:
    """On a host, if one takes it. `prefer` names the host to try first."""
    if not effective(job.config.paths).settings.tables.get("hosts"):
        return Check(job.config.paths, repo, commit, settings)
    from pdx.workspace.remote.checks import HostedCheck

    return HostedCheck(job, repo, commit, settings, prefer)


def run(paths: Paths, repo: Path, commit: str, settings: RepoSettings) -> Verdict:
    return Check(paths, repo, commit, settings).run()


def remember(tx: Tx, commit: str, settings: RepoSettings, verdict: Verdict) -> None:
    # What it says of the person's checkout, it does not say of the commit.
    if not verdict.outside:
        verdicts.record(tx, commit, check_mark(settings), verdict.known)


def recall(tx: Tx, commit: str, settings: RepoSettings) -> verdicts.Known | None:
    return verdicts.get(tx, commit, check_mark(settings))


def check_mark(settings: RepoSettings) -> str:
    return mark(settings, _CHECK_KEYS)


def alone_mark(settings: RepoSettings) -> str:
    """For a verdict on trunk alone, which must not replace the one that let it land."""
    return f"{check_mark(settings)}:alone"


def setup_is_known_to_fail(tx: Tx, tip: str, settings: RepoSettings) -> bool:
    known = verdicts.get(tx, tip, alone_mark(settings))
    passed_once = (landed := recall(tx, tip, settings)) and landed.passed
    return bool(known and known.summary == SETUP_FAILED and not passed_once)


def mark(settings: RepoSettings, keys: set[str] | None = None) -> str:
    """Changes whenever one of these settings does, or by default any of them.

    The sandbox's count too: what passed outside it, or failed for want of a path, says nothing.
    """
    values = settings.model_dump(include=keys or set(RepoSettings.model_fields))
    if isinstance(settings, ConfinedSettings):
        values["sandbox"] = settings.sandbox.model_dump()
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]
