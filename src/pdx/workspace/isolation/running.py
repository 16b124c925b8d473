"""Running one of the person's own commands, a set-up or a check, in one of our checkouts."""

import os
import shlex
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pdx.config.load import effective
from pdx.config.secrets import without_forge_tokens
from pdx.config.sections.limits import Limits
from pdx.domain.errors import ConfigError, Invalid
from pdx.system import commands
from pdx.system.masking import digests, known
from pdx.system.paths import Paths
from pdx.system.waiting import wait_for
from pdx.workspace import git
from pdx.workspace.isolation import build_dirs, keeper, leftovers, outside_imports, redirection
from pdx.workspace.isolation.allotments import Allotment, clear

if TYPE_CHECKING:
    from pdx.sandbox.confinement import Confinement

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
    # What to change if the sandbox made it fail.
    hint: str = ""

    @property
    def evidence(self) -> str:
        end = self.output[-_QUOTED_OUTPUT:].strip()
        said = f"Its output ends:\n\n{end}" if end else "It printed nothing."
        return f"{said}\n\n{self.hint}" if self.hint else said


@dataclass(eq=False)
class Call:
    """Work in a checkout, which `stop` can cut short from another thread.

    In a checkout that is lent, its commands run in the sandbox.
    """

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

    def set_up(self, argv: Sequence[str], seconds: float, name: str = "setup") -> Outcome:
        """What a good set-up leaves running lives on, until the checkout goes."""
        log = Allotment.take(self.paths, self.cwd).folder / f"{name}.log"
        return self._run(argv, seconds, self.environment(), log, may_stay=True)

    def check(self, argv: Sequence[str], seconds: float) -> Outcome:
        """What it leaves, running or in the temp dir, goes when it ends."""
        allotment = Allotment.take(self.paths, self.cwd)
        env, log = self.environment(), allotment.folder / "check.log"
        with _for_now(allotment.folder) as notes, _put_back(Path(env["TMPDIR"])):
            env |= outside_imports.watch_variables(notes, env)
            outcome = self._run(argv, seconds, env, log, may_stay=False, write=[notes])
            if self.stopped:
                return outcome
            taken = outside_imports.taken(self.cwd, _words(argv), env, notes)
        return replace(outcome, outside=taken.paths, cure=taken.cure)

    def confinement(self, argv: Sequence[str], env: Mapping[str, str]) -> "Confinement | None":
        if (loan := git.lent(self.cwd)) is None:
            return None
        from pdx.workspace.confined import reach

        return reach.of_command(effective(self.paths), loan, self.theirs, _words(argv), env)

    def environment(self) -> dict[str, str]:
        allotment = Allotment.take(self.paths, self.cwd)
        # The command is no agent, so it gets no run's identity.
        env = {k: v for k, v in git.environment().items() if not k.startswith(("PITHOS_", "PDX_"))}
        with suppress(ConfigError):
            env = without_forge_tokens(effective(self.paths), env)
        return {
            **env,
            **variables(allotment, self.cwd, env),
            "PWD": str(self.cwd),
            "TMPDIR": str(allotment.temp_dir()),
            "PDX_REPO": str(self.theirs),
            git.MARK: str(self.cwd),
        }

    def _run(
        self,
        argv: Sequence[str],
        seconds: float,
        env: dict[str, str],
        log: Path,
        may_stay: bool,
        write: Sequence[Path] = (),
    ) -> Outcome:
        self.note_secrets(env)
        if (confinement := self.confinement(argv, env)) is None:
            return self._keep(argv, _words(argv), seconds, env, log, may_stay)
        from pdx.sandbox import entering
        from pdx.workspace.confined import failures

        # The keeper stays outside, with the log and the deadline.
        confined = entering.confine(confinement.plus(write=write), _words(argv), env)
        outcome = self._keep(argv, confined.argv, seconds, confined.env, log, may_stay)
        if outcome.passed or self.stopped:
            return outcome
        failures.raise_if_unavailable(effective(self.paths))
        return replace(outcome, hint=failures.hint(confinement, outcome.output, env))

    def _keep(
        self,
        argv: Sequence[str],
        words: Sequence[str],
        seconds: float,
        env: dict[str, str],
        log: Path,
        may_stay: bool,
    ) -> Outcome:
        """Run `words` under a keeper. `argv` is the command as the person wrote it."""
        mark = os.urandom(8).hex()
        secrets = self.paths.data / digests.FILE
        terms = (os.getpid(), seconds, secrets, log, _log_bytes(self.paths), _KEPT_OUTPUT)
        kept = [sys.executable, "-IS", keeper.__file__, *map(str, terms), *words]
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
        **redirection.variables(checkout, env, allotment.programs),
        **build_dirs.variables(checkout, env, allotment.builds),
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
def _for_now(parent: Path) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(dir=parent))
    try:
        yield folder
    finally:
        clear(folder)


@contextmanager
def _put_back(folder: Path) -> Iterator[None]:
    """Afterwards, remove whatever is new in it."""
    before = set(folder.glob("*"))
    try:
        yield
    finally:
        for new in set(folder.glob("*")) - before:
            clear(new)
