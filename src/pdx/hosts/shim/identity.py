"""Tells one process from any other that has had, or will have, its pid."""

import sys


def birth(pid: int) -> str | None:
    """A word that no reboot, clock change or reused pid repeats. None if the process is over.

    Raises OSError if that cannot be told.
    """
    return _from_proc(pid) if sys.platform == "linux" else _from_psutil(pid)


def _from_proc(pid: int) -> str | None:
    with open("/proc/sys/kernel/random/boot_id", "rb", buffering=0) as file:
        boot = file.read().strip()
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            # The name comes before these fields, in brackets, and may hold anything.
            fields = file.read().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    state, threads, start_ticks = fields[0], fields[17], fields[19]
    if state in b"ZX" and int(threads) <= 1:
        return None
    return f"{boot.decode()}:{start_ticks.decode()}"


def _from_psutil(pid: int) -> str | None:
    import psutil

    try:
        process = psutil.Process(pid)
        # The hash covers the kernel's own start time; create_time() follows the clock.
        return None if process.status() == psutil.STATUS_ZOMBIE else str(hash(process))
    except psutil.NoSuchProcess:
        return None
    except psutil.Error as error:
        raise OSError(str(error)) from error
