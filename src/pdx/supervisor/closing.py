"""Ending every run, for `pdx close`, and whatever a stopping supervisor still waits for."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from pdx.domain.errors import PdxError, ProcessError
from pdx.domain.launches import Launch
from pdx.hosts import shim
from pdx.store.supervision import launches
from pdx.supervisor import ending
from pdx.supervisor.box import Box

_THREADS = 32


def end_all(box: Box) -> None:
    """End every run that the box started. Held tasks go back to the queue at no cost."""
    try:
        _end_on_record(box)
    except PdxError:
        # A store that is full, locked or damaged must not keep agents running.
        _stop_by_their_files(box)
        raise


def _end_on_record(box: Box) -> None:
    with box.store.read() as tx:
        current = launches.current(tx)

    def end(launch: Launch) -> str | None:
        try:
            ending.end(box, launch, "pdx_close")
        except (PdxError, OSError) as error:
            return str(error)
        finally:
            box.store.close()
        return None

    with ThreadPoolExecutor(_THREADS) as pool:
        problems = list(dict.fromkeys(filter(None, pool.map(end, current))))
    if problems:
        raise ProcessError(f"{' '.join(problems[:3])} Run `pdx close` again, or `pdx doctor`.")


def _stop_by_their_files(box: Box) -> None:
    # Either host can end any run's processes, and the sessions are removed afterwards.
    host, grace = box.hosts["afk"], box.settings.stop_grace_seconds
    with ThreadPoolExecutor(_THREADS) as pool:
        for pid_file in box.paths.runs.glob("run_*.pid"):
            pool.submit(host.stop, pid_file.stem, grace)


def give_up(box: Box) -> None:
    """Kill the commands that this process waits for, since nothing will keep their deadlines."""
    box.given_up.set()
    for child in psutil.Process().children():
        with suppress(psutil.Error, OSError):
            if not any(word.startswith(shim.__path__[0]) for word in child.cmdline()):
                os.killpg(child.pid, signal.SIGKILL)
