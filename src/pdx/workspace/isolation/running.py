"""Running one of the person's own commands, a set-up or a check, in one of our checkouts."""

import os
import shlex
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pdx.config.load import effective
from pdx.config.sections.limits import Limits
from pdx.domain.errors import ConfigError, Invalid
from pdx.system import commands
from pdx.system.masking import digests, known
from pdx.system.paths import Paths
from pdx.system.waiting import wait_for
from pdx.workspace import git
from pdx.workspace.isolation import build_dirs, keeper, leftovers, outside_imports, redirection
from pdx.workspace.isolation.allotments import Allotment

_KEPT_OUTPUT = 256 * 1024
_QUOTED_OUTPUT = 4000
# Tells what one command started from what the checkout's set-up did.
_COMMAND_MARK = "PDX_COMMAND"
# The keeper holds the deadline. This much later, it is taken to be stuck itself.
_KEEPER_SECONDS = 60.0
_STOP_SECONDS = 10.0


@dataclass(frozen=True)
class Outcome:
    """How one of the user's own commands went."""

    passed: bool
    # Such as "`make test` exited with status 2".
    summary: str
    output: str
    # What it took from the person's checkout, and how to stop that. A pass then proves nothing.
    outside: tuple[str, ...] = ()
    cure: str = ""

    @property
    def evidence(self) -> str:
        end = self.output[-_QUOTED_OUTPUT:].strip()
        return f"Its output ends:\n\n{end}" if end else "It printed nothing."


@dataclass(eq=False)
class Call:
    """Work in a checkout, which `stop` can cut short from another thread."""

    paths: Paths
    theirs: Path
    cwd: Path
    stopped: bool = field(default=False, init=False)

    def go_on(self) -> None:
        if self.stopped:
            raise Invalid(f"The work in {self.cwd} was stopped.")

    def note_secrets(self, env: Mapping[str, str], copy_files: Sequence[str] = ()) -> None:
        """Those in `env`, and in the `.env` files of both checkouts."""
        files = [*known.env_files(self.theirs, copy_files), *known.env_files(self.cwd)]
        known.note(self.paths.data, *files, env, place=self.theirs)

    def set_up(self, argv: Sequence[str], seconds: float) -> Outcome:
        """What a good set-up leaves running lives on, until the checkout goes."""
        allotment = Allotment.take(self.paths, self.cwd)
        log = allotment.folder / "setup.log"
        return self._run(argv, seconds, self._environment(allotment), log, may_stay=True)

    def check(self, argv: Sequence[str], seconds: float) -> Outcome:
        """What it leaves, running or in the temp dir, goes when it ends."""
        allotment = Allotment.take(self.paths, self.cwd)
        env = self._environment(allotment)
        with (
            tempfile.TemporaryDirectory(dir=allotment.folder, ignore_cleanup_errors=True) as notes,
            _put_back(Path(env["TMPDIR"])),
        ):
            env |= outside_imports.watch_variables(Path(notes), env)
            outcome = self._run(argv, seconds, env, allotment.folder / "check.log", may_stay=False)
            if self.stopped:
                return outcome
            taken = outside_imports.taken(self.cwd, _words(argv), env, Path(notes))
        return replace(outcome, outside=taken.paths, cure=taken.cure)

    def _environment(self, allotment: Allotment) -> dict[str, str]:
        # The command is no agent, so it gets no run's identity.
        env = {k: v for k, v in git.environment().items() if not k.startswith(("PITHOS_", "PDX_"))}
        return {
            **env,
            **variables(allotment, self.cwd, env),
            "PWD": str(self.cwd),
            "TMPDIR": str(allotment.temp_dir()),
            "PDX_REPO": str(self.theirs),
            git.MARK: str(self.cwd),
        }

    def _run(
        self, argv: Sequence[str], seconds: float, env: dict[str, str], log: Path, may_stay: bool
    ) -> Outcome:
        mark = os.urandom(8).hex()
        self.note_secrets(env)
        secrets = self.paths.data / digests.FILE
        terms = (os.getpid(), seconds, secrets, log, _log_bytes(self.paths), _KEPT_OUTPUT)
        kept = [sys.executable, "-IS", keeper.__file__, *map(str, terms), *_words(argv)]
        ending, left, output = "stopped", "more", ""
        try:
            if not self.stopped:
                limit, env = seconds + _KEEPER_SECONDS, env | {_COMMAND_MARK: mark}
                done = commands.run(kept, timeout=limit, cwd=self.cwd, env=env)
                report, _, output = (done.stdout or f"stopped more\n{done.stderr}").partition("\n")
                ending, left = report.split()
        except commands.TimedOut:
            ending = "timeout"
        finally:
            if left != "alone" and not (may_stay and ending == "0"):
                leftovers.end(_COMMAND_MARK, mark.__eq__)
        ending = "stopped" if self.stopped else ending
        how = {
            "0": "passed",
            "stopped": "was stopped",
            "timeout": f"timed out: it did not finish within {seconds:g} s",
        }.get(ending, f"exited with status {ending}")
        text = output.encode(errors="surrogateescape").decode(errors="replace")
        return Outcome(ending == "0", f"`{shlex.join(argv)}` {how}", text.replace("\0", "\ufffd"))


_calls: set[Call] = set()
_calls_lock = threading.Lock()


@contextmanager
def call(paths: Paths, theirs: Path, cwd: Path) -> Iterator[Call]:
    begun = Call(paths, theirs, cwd)
    with _calls_lock:
        _calls.add(begun)
    try:
        yield begun
    finally:
        with _calls_lock:
            _calls.remove(begun)


def stop(checkout: Path) -> None:
    """End all that runs there, and the calls of this process that are under way there."""
    real = checkout.resolve()
    with _calls_lock:
        under_way = {each for each in _calls if each.cwd.resolve().is_relative_to(real)}
    for each in under_way:
        each.stopped = True

    def ended() -> bool:
        leftovers.end(git.MARK, lambda value: Path(value).resolve().is_relative_to(real))
        # A call may have been just about to start its command.
        return wait_for(lambda: not any(each in _calls for each in under_way), 0.2)

    wait_for(ended, _STOP_SECONDS)


def variables(allotment: Allotment, checkout: Path, env: Mapping[str, str]) -> dict[str, str]:
    """What a set-up, a check and an agent all get, over `env`."""
    return {
        **redirection.variables(checkout, env, allotment.folder / "programs"),
        **build_dirs.variables(checkout, env, allotment.folder / "builds"),
        **git.override_variables(checkout, env),
        **allotment.port_variables(),
    }


def _words(argv: Sequence[str]) -> list[str]:
    return [os.path.expanduser(word) if word.startswith("~/") else word for word in argv]


def _log_bytes(paths: Paths) -> int:
    with suppress(ConfigError):
        return effective(paths).section(Limits).check_log_bytes
    return Limits().check_log_bytes


@contextmanager
def _put_back(folder: Path) -> Iterator[None]:
    """Afterwards, remove whatever is new in it."""
    before = set(folder.glob("*"))
    try:
        yield
    finally:
        for new in set(folder.glob("*")) - before:
            shutil.rmtree(new, ignore_errors=True)
            with suppress(OSError):
                new.unlink()
