"""Programs to put on a host, and ways to watch them."""

import psutil

from pdx.hosts.protocol import Program
from tests.support.waiting import wait_until


def program(box, script, run_id="run_a", name=None, *, argv=None, env=None, cwd=None, cap=1 << 20):
    argv = argv or ["sh", "-c", script]
    environment = {**box.env, **(env or {})}
    return Program(run_id, name or f"pdx--{run_id}", argv, cwd or box.root, environment, cap)


def wait_gone(host, run_id="run_a"):
    wait_until(lambda: host.look(run_id).liveness == "gone", state=lambda: host.look(run_id))
    return host.look(run_id)


def wait_said(host, text, run_id="run_a"):
    wait_until(lambda: text in host.output(run_id), state=lambda: host.output(run_id))


def written(path):
    """The text of a file, once a whole line is in it."""
    wait_until(lambda: path.exists() and path.read_text().endswith("\n"), what=path)
    return path.read_text().strip()


def process_in(path):
    return psutil.Process(int(written(path)))


def runs(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
