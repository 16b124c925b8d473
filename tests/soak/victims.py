"""Finds what a fault kills, among the processes of one scratch box and no others."""

from contextlib import suppress
from pathlib import Path

import psutil

AGENT = Path(__file__).with_name("agent.py")
_SIGNS = {
    "agent": str(AGENT),
    "shim": "shim/__main__.py watch",
    "daemon": "-m pdx daemon run",
    "pandora": "-m pdx.fagent",
    "warm server": "-m pdx.cli.warm",
}


def find(box, fault):
    """Empty if there is no such process at the moment."""
    processes = box.processes()
    if fault.victim == "everything":
        return processes
    wanted = fault.victim.removesuffix(" and shim")
    found = [process for process in processes if _is(process, wanted)]
    if not found or wanted in ("warm server", "tmux"):
        return found
    chosen = found[int(fault.pick * len(found))]
    if fault.victim == wanted:
        return [chosen]
    with suppress(psutil.Error):
        # In the sandbox, bubblewrap stands between them.
        shim = next((each for each in chosen.parents() if not _is(each, "agent")), None)
        if shim in processes and _is(shim, "shim"):
            return [shim, chosen]
    return []


def kill(processes):
    """Say whether any was still there. All are stopped first, so none sees another die."""
    for process in processes:
        with suppress(psutil.Error):
            process.suspend()
    hit = False
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
            hit = True
    return hit


def _is(process, kind):
    with suppress(psutil.Error):
        if kind == "tmux":
            return process.name() == "tmux: server"
        return "tmux" not in process.name() and _SIGNS[kind] in " ".join(process.cmdline())
    return False
