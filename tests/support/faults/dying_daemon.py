"""A real daemon that gets SIGKILL on reaching one step of one role's launch.

Usage: python dying_daemon.py ROLE MODULE:FUNCTION
"""

import os
import pkgutil
import signal
import sys
import threading

from pdx.cli.main import run
from pdx.supervisor import starting

role, step = sys.argv[1:]
launching = threading.local()
start = starting.start
owner_name, _, name = step.rpartition(":")
owner = pkgutil.resolve_name(owner_name)
original = getattr(owner, name)


def marked_start(box, action, run_id):
    launching.role = action.role.name
    start(box, action, run_id)


def fatal(*args, **kwargs):
    if getattr(launching, "role", None) == role:
        os.kill(os.getpid(), signal.SIGKILL)
    return original(*args, **kwargs)


starting.start = marked_start
setattr(owner, name, fatal)
sys.exit(run("pdx", ["daemon", "run"]))
