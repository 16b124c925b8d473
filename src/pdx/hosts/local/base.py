"""A host whose run is a program under the shim, known by its files."""

import errno
import os
import selectors
import shutil
import signal
import sys
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pdx.domain.errors import LaunchError, PdxError
from pdx.domain.launches import Launch
from pdx.hosts import shim
from pdx.hosts.local import evidence
from pdx.hosts.local.process_tree import KILL_SECONDS, MARK, Table, Tree, mark_of
from pdx.hosts.local.spec import write_spec
from pdx.hosts.protocol import Host, Program, Sighting, Started, Whereabouts
from pdx.hosts.shim.identity import birth
from pdx.system.files import on_disk, private_dir, write_atomic
from pdx.system.paths import Paths, RunFiles
from pdx.system.waiting import Stopwatch, wait_for

if TYPE_CHECKING:
    from pdx.sandbox.confinement import Confinement

# Whether a shim can have the orphans below it handed to it.
ADOPTS_ORPHANS = sys.platform == "linux"
_START_SECONDS = 60.0
_LAST_WORDS_SECONDS = 5.0
# Left by `stop`, for a start that has not written its spec yet.
_STOPPED = "stopped"


class LocalHost(Host):
    confines = True
    has_terminal: bool

    def __init__(self, paths: Paths) -> None:
        self.paths = paths

    @abstractmethod
    def _spawn(self, program: Program, files: RunFiles) -> tuple[str, Callable[[], bool]]:
        """Start the shim. Returns the run's name, and a test of whether the shim still lives."""

    @abstractmethod
    def _remove(self, run_id: str) -> bool:
        """Remove what hosted the shim."""

    @abstractmethod
    def output(self, run_id: str) -> str: ...

    def start(self, program: Program) -> Started:
        files = self.paths.run_files(program.run_id)
        if not program.argv:
            raise LaunchError(f"{program.name} has no program to run. Set its harness's argv.")
        if (files.dir / shim.PROCESSES).exists():
            raise LaunchError(f"{program.run_id} was launched before. A retry needs a new run.")
        try:
            return self._start(program, files)
        except BaseException as error:
            self.stop(program.run_id, 0)
            if isinstance(error, OSError):
                raise LaunchError(f"Cannot launch {program.name}: {error}.") from error
            raise

    def look(self, run_id: str) -> Sighting:
        return evidence.look(self.paths.run_files(run_id))

    def stop(self, run_id: str, grace: float) -> bool:
        files = self.paths.run_files(run_id)
        try:
            _cancel(files)
            if not _end_processes(files, grace):
                return False
            files.pid.unlink(missing_ok=True)
            (files.dir / shim.READY).unlink(missing_ok=True)
            return self._remove(run_id)
        except (OSError, PdxError):
            return False

    def whereabouts(self, launch: Launch) -> Whereabouts:
        return Whereabouts(f"pid {launch.pid}", f"ps -o pid,stat,command -p {launch.pid}")

    def running(self) -> list[str]:
        """Those of every local host, since each can end the processes of any."""
        return [pid_file.stem for pid_file in self.paths.runs.glob("run_*.pid")]

    def is_helper(self, argv: Sequence[str]) -> bool:
        return any(word.startswith(shim.__path__[0]) for word in argv)

    def _start(self, program: Program, files: RunFiles) -> Started:
        private_dir(files.runs)
        if program.confinement:
            program = _confined(program, program.confinement, files)
        pipe = private_dir(files.dir) / shim.READY
        pipe.unlink(missing_ok=True)
        os.mkfifo(pipe, 0o600)
        ready = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
        try:
            write_spec(
                files.dir / shim.SPEC,
                program.argv,
                {**program.env, MARK: _mark(files)},
                cwd=Path(program.cwd),
                terminal=self.has_terminal,
                stdin=program.stdin,
                stdout=files.stdout,
                stderr=files.stderr,
                max_log_bytes=program.max_log_bytes,
                pid_file=files.pid,
                adopts_orphans=ADOPTS_ORPHANS,
                doorbell=self.paths.doorbell,
                import_path=[] if sys.platform == "linux" else list(map(str, sys.path)),
            )
            _refuse_if_stopped(files)
            name, shim_lives = self._spawn(program, files)
            complaint = _await_report(ready, shim_lives)
        finally:
            os.close(ready)
            pipe.unlink(missing_ok=True)
        _refuse_if_stopped(files)
        if complaint:
            raise LaunchError(complaint)
        if complaint is None or (record := evidence.read_record(files)) is None:
            said = self.output(program.run_id).strip()
            raise LaunchError(
                f"{program.name} did not start under {sys.executable}. {said}".strip()
            )
        return Started(record.program.pid, name)


def note_descendants(runs: Sequence[RunFiles]) -> None:
    """Write down what is under each run now, for `stop` to find once it has been orphaned."""
    table = Table.fresh()
    for files in runs:
        with suppress(OSError, ValueError):
            noted = evidence.noted_descendants(files)
            members = Tree(evidence.read_record(files), _mark(files), noted).members(table)
            if {each.pid for each in members} - {each.pid for each in noted}:
                lines = (f"{each.pid} {birth(each.pid)}\n" for each in members)
                write_atomic(files.dir / shim.DESCENDANTS, "".join(lines))


def _confined(program: Program, confinement: "Confinement", files: RunFiles) -> Program:
    from pdx.sandbox import entering, record

    # The shim would find only that the sandbox's own first program can run.
    if any("\0" in word for word in program.argv):
        raise LaunchError(f"Cannot run {program.argv[0]}: embedded null byte.")
    if not os.path.isdir(program.cwd):
        raise LaunchError(f"Cannot enter {program.cwd}: {os.strerror(errno.ENOENT)}.")
    name = program.argv[0]
    if os.sep not in name and not shutil.which(name, path=program.env.get("PATH", os.defpath)):
        raise LaunchError(f"Cannot run {name}: it is not on PATH.")
    if os.sep in name and not shutil.which(file := Path(program.cwd, name)):
        cause = os.strerror(errno.EACCES if file.exists() else errno.ENOENT)
        raise LaunchError(f"Cannot run {name}: {cause}.")
    record.write(files, confinement)
    confined = entering.confine(confinement, program.argv, program.env)
    return replace(program, argv=confined.argv, env=confined.env)


def _await_report(ready: int, shim_lives: Callable[[], bool]) -> str | None:
    waited = Stopwatch()
    with selectors.DefaultSelector() as selector:
        selector.register(ready, selectors.EVENT_READ)
        while not selector.select(0.1) and shim_lives() and waited.read() < _START_SECONDS:
            pass
    try:
        return os.fsdecode(os.read(ready, 4096)).strip()
    except BlockingIOError:
        return None


def _mark(files: RunFiles) -> str:
    return on_disk(files.dir)


def _refuse_if_stopped(files: RunFiles) -> None:
    if (files.dir / _STOPPED).exists():
        raise LaunchError(f"{files.run_id} was stopped while it was starting.")


def _cancel(files: RunFiles) -> None:
    # A full disk must not keep a run from being stopped.
    with suppress(OSError):
        private_dir(files.runs)
        (private_dir(files.dir) / _STOPPED).touch(0o600)
    with suppress(FileNotFoundError, NotADirectoryError):
        (files.dir / shim.SPEC).unlink()


def _end_processes(files: RunFiles, grace: float) -> bool:
    def shim_left() -> bool:
        return not evidence.is_watched(files)

    # A shim that took the spec before we did is about to say what it started.
    if not wait_for(lambda: shim_left() or (files.dir / shim.PROCESSES).exists(), KILL_SECONDS):
        return False
    record, mark = None, _mark(files)
    with suppress(ValueError):
        record = evidence.read_record(files)
    theirs = record and record.program.is_alive() and mark_of(record.program.pid)
    if theirs and theirs != mark:
        # The data dir has been moved since the launch, or this is a copy of another box's.
        if on_disk(theirs) != mark and os.path.exists(f"{theirs}/{shim.PROCESSES}"):
            return True
        mark = theirs
    tree = Tree(record, mark, evidence.noted_descendants(files))
    if record is None:
        # It never started, or its files have been removed.
        return tree.end(grace) and wait_for(shim_left, _LAST_WORDS_SECONDS)
    if not tree.end(grace, lambda: evidence.ended_alone(files)):
        return False
    # The shim lingers if it has adopted something that was spared, such as a tmux server.
    wait_for(lambda: shim_left() or evidence.look(files).liveness == "gone", _LAST_WORDS_SECONDS)
    if not wait_for(shim_left, 0.25) and record.shim.is_alive():
        with suppress(ProcessLookupError):
            os.kill(record.shim.pid, signal.SIGKILL)
    return wait_for(lambda: not record.shim.is_alive(), KILL_SECONDS)
