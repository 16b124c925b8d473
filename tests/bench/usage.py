"""The CPU time and memory of the box's own processes."""

import sys
import time

import psutil

_MB = 1_000_000


def own_processes(box):
    """The daemon, the warm server and its workers, the shims and tmux: all but the agents."""
    agents = {row["pid"] for row in box.sql("SELECT pid FROM launches WHERE phase != 'gone'")}
    return [process for process in box.processes() if process.pid not in agents]


def cpu_seconds(processes):
    return sum(map(_cpu_seconds, processes))


def megabytes(processes):
    """PSS, which shares each page out among its users. Only Linux has it; elsewhere, USS."""
    sizes = [process.memory_full_info() for process in processes]
    return sum(getattr(size, "pss", size.uss) for size in sizes) / _MB


def _cpu_seconds(process: psutil.Process):
    times = process.cpu_times()
    spawned = times.children_user + times.children_system
    if sys.platform != "linux":
        return times.user + times.system + spawned
    # The id of a process's CPU clock, which counts nanoseconds where /proc counts 10 ms ticks.
    return time.clock_gettime(~process.pid << 3 | 2) + spawned
