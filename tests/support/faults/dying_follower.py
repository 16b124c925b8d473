"""A real daemon that gets SIGKILL after each thing that its following of pull requests does.

Those are a commit that changes the store, and a write that the forge has accepted. So it also dies
between each such write and its record. It first adds a line to LOG that says which it was.

Usage: python dying_follower.py LOG
"""

import os
import signal
import sys
import threading
from contextlib import contextmanager

from pdx.cli.main import run
from pdx.forges.api import Api
from pdx.integrations.pull_requests.rounds import Round
from pdx.store.db import Store

following = threading.local()
one_round, write, send = Round.run, Store.write, Api.send


def die(after):
    if getattr(following, "now", False):
        with open(sys.argv[1], "a") as log:
            print(after, file=log)
        os.kill(os.getpid(), signal.SIGKILL)


def marked_round(self):
    following.now = True
    try:
        return one_round(self)
    finally:
        following.now = False


@contextmanager
def fatal_write(self):
    with write(self) as tx:
        before = tx.value("SELECT max(seq) FROM events") or 0
        yield tx
        events = tx.all("SELECT type FROM events WHERE seq > ?", (before,))
    if events:
        die(events[-1][0])


def fatal_send(self, method, path, fields=None):
    reply = send(self, method, path, fields)
    if method != "GET":
        die(f"{method} {path.rpartition('/')[2]}")
    return reply


Round.run, Store.write, Api.send = marked_round, fatal_write, fatal_send
sys.exit(run("pdx", ["daemon", "run"]))
