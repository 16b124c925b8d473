"""A landing's check on a host. Trouble with a host is never a verdict on the commit."""

import math
import os
import re
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pdx.config.load import effective
from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import PdxError
from pdx.domain.text import one_line
from pdx.remote import dialling, health, places
from pdx.remote.dialling import Line
from pdx.remote.errors import Nonsense, Unreachable
from pdx.remote.places import Place
from pdx.store.supervision.holdups import Holdup, host_cause
from pdx.store.withholding.places import keeps, resolved
from pdx.system.masking import known
from pdx.system.paths import Paths
from pdx.workspace import git
from pdx.workspace.landing import checking
from pdx.workspace.landing.checking import Verdict
from pdx.workspace.landing.job import Job
from pdx.workspace.remote import cargo, sending, slots
from pdx.workspace.remote.cargo import Cargo

_LOOK_SECONDS = 0.05
# Time enough for the daemon to notice a lost link, or for a short cut to mend.
_QUIET_TRIES = 2
# For a host to say that a check has stopped. After that the line is closed, which stops it too.
_STOP_SECONDS = 15.0
# A machine that goes down ends the check a moment before it ends the link.
_BY_A_SIGNAL = re.compile(r"` exited with status (-\d+|129|137|143)\b")
_LAST_BREATH_SECONDS = 2.0
_STOPPED_THERE = re.compile(r"` was stopped(\.|$)")


class _Stopped(Exception):
    pass


def hosts_for(paths: Paths, directory: Path) -> list[Place]:
    """Those that take its checks, but for any that the person has given up."""
    config = effective(paths)
    if keeps(resolved(config.rules.local_only), str(directory)):
        return []
    return [
        place
        for place in places.configured(config).values()
        if place.settings.takes("hope", "afk", directory)
        and not health.is_given_up(paths, place.name)
    ]


class HostedCheck(checking.Check):
    """It runs here if no host takes it. `prefer` names a host to try before any other."""

    def __init__(
        self, job: Job, repo: Path, commit: str, settings: RepoSettings, prefer: str
    ) -> None:
        super().__init__(job.config.paths, repo, commit, settings)
        self._run_id, self._directory, self._prefer = job.run_id, job.directory, prefer
        self._stopping = threading.Event()
        self._is_here = False
        self._line: Line | None = None

    def run(self, once_set_up: Callable[[Path], None] | None = None) -> Verdict:
        failed: dict[str, str] = {}
        while hosts := hosts_for(self._paths, self._directory):
            if not (untried := [each for each in hosts if each.name not in failed]):
                raise _holdup(self._paths, {each.name: failed[each.name] for each in hosts})
            untried = [each for each in untried if each.name == self._prefer] or untried
            try:
                with slots.one_of(self._paths, untried, self._pause) as place:
                    try:
                        return self._run_on(place)
                    except (Unreachable, Nonsense) as error:
                        failed[place.name] = sending.shown(error.message)
                self._go_on()
            except _Stopped:
                return checking.STOPPED
        self._is_here = True
        return super().run(once_set_up)

    def stop(self) -> None:
        self._stopped = True
        self._stopping.set()
        if self._is_here:
            super().stop()
            return
        if line := self._line:
            threading.Thread(target=self._ask_to_stop, args=(line,), daemon=True).start()
        # One that is still being dialled will start nothing.
        wait([self.result], _STOP_SECONDS if line else _LAST_BREATH_SECONDS)
        if line:
            line.close()

    def _run_on(self, place: Place) -> Verdict:
        paths, repo, settings = self._paths, self._repo, self._settings
        site = f"{self._run_id}.{os.urandom(3).hex()}"
        theirs = git.persons_checkout(repo, settings.trunk)
        refs = cargo.refs_for(theirs, self._commit, None, sending.target_of(paths, repo, settings))
        load = Cargo(site, theirs, theirs, refs, [self._commit], settings.copy_files, is_brief=True)
        sending.note_secrets(paths, theirs, settings)
        with dialling.visit(paths, place, site, os.environ, lambda why: self._go_on()) as line:
            line.require_same_version()
            self._line = line
            try:
                args = {"settings": sending.commands_of(settings)}
                said = cargo.deliver(self._ask, paths, load, "checks.run", args)
                verdict = _verdict(said, place.name)
                self._doubt(verdict)
            finally:
                self._line = None
        return verdict

    def _ask(self, operation: str, args: Mapping[str, Any] = {}, **files: Path | None) -> Any:
        """A verdict is an answer. Any error, such as a full disk, is the host's own."""
        assert self._line
        self._go_on()
        try:
            return self._line.ask(operation, args, **files)
        except PdxError as error:
            raise Unreachable(error.message) from None

    def _doubt(self, verdict: Verdict) -> None:
        """Raises if it failed because something else ended it."""
        self._go_on()
        in_setup = verdict.summary == checking.SETUP_FAILED
        ending = verdict.output.partition("Fix it, or")[0] if in_setup else verdict.summary
        if _STOPPED_THERE.search(ending):
            raise Unreachable("Something there stopped the check.")
        if _BY_A_SIGNAL.search(ending):
            self._stopping.wait(_LAST_BREATH_SECONDS)
            self._ask("checks.stop")

    def _ask_to_stop(self, line: Line) -> None:
        # More than once, since the check may start just after.
        with suppress(PdxError):
            while not self.result.done():
                line.ask("checks.stop")
                wait([self.result], _LOOK_SECONDS)

    def _pause(self) -> None:
        self._stopping.wait(_LOOK_SECONDS)
        self._go_on()

    def _go_on(self) -> None:
        if self._stopped:
            raise _Stopped


def _verdict(said: Any, host: str) -> Verdict:
    texts = sending.texts(said, "summary", "output", "cure", "hint")
    try:
        outside, rewritten = (
            tuple(one_line(name, 300) for name in said[key]) for key in ("outside", "rewritten")
        )
    except (LookupError, TypeError, AttributeError):
        raise cargo.nonsense() from None
    summary, output, cure, hint = map(known.masked, texts)
    verdict = Verdict(
        said.get("passed") is True, summary, output, outside, cure, hint, rewritten, host
    )
    return (
        verdict
        if verdict.passed
        else replace(verdict, hint=f"It ran on the host {host}. {hint}".strip())
    )


def _holdup(paths: Paths, failed: dict[str, str]) -> Holdup:
    first = next(iter(failed))
    causes = "\n".join(f"{name}: {why}" for name, why in failed.items())
    give_up = " && ".join(f"pdx host give-up {name}" for name in failed)
    # The daemon has one alert for a host that is lost, whatever waits for it.
    is_lost = all(health.read(paths, name).is_failing for name in failed)
    return Holdup(
        host_cause(first),
        f"The check cannot run on the host {first}",
        f"Landings wait for a host.\n\n{causes}\n\nTo see what is wrong, run: pdx host check "
        f"{first}\nTo run the checks on this machine meanwhile, run: {give_up}",
        quiet_tries=math.inf if is_lost else _QUIET_TRIES,
    )
