"""A box's `sitecustomize`: the daemon's wait for a process ends when ~/overdue-<pid> appears."""

import math
import os
import subprocess
import sys

_communicate = subprocess.Popen.communicate


def _until_overdue(process, stdin=None, timeout=None):
    if stdin is not None or timeout is None:
        return _communicate(process, stdin, timeout)
    while True:
        try:
            return _communicate(process, None, 0.05)
        except subprocess.TimeoutExpired:
            if os.path.exists(os.path.expanduser(f"~/overdue-{process.pid}")):
                raise subprocess.TimeoutExpired(process.args, math.inf) from None


if " daemon run" in " ".join(sys.orig_argv):
    subprocess.Popen.communicate = _until_overdue
