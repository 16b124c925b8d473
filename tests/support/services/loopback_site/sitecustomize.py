"""Runs at the start of each Python process of a box. See ../loopback.py."""

import atexit
import os
import runpy
import sys


def _note(name, *words):
    with open(os.path.join(os.environ["LOOPBACK_NOTES"], name), "a") as file:
        file.write(" ".join(map(str, words)) + "\n")


_loopback = runpy.run_path(os.path.join(os.path.dirname(os.path.dirname(__file__)), "loopback.py"))
_loopback["confine"](lambda host: _note("attempts", host))
if " daemon run" in " ".join(sys.orig_argv):
    atexit.register(lambda: _note("daemon-modules", *sys.modules))
    if os.environ["LOOPBACK_DISCORD"]:
        _loopback["aim_discord"](os.environ["LOOPBACK_DISCORD"])
