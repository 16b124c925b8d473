"""Writes to $HOME/imports each module that a process loads, and when it asks tmux for a session."""

import os
import sys

LOG = os.path.join(os.environ["HOME"], "imports")


def note(word):
    with open(LOG, "a") as log:
        log.write(f"{os.getpid()} {word}\n")


class Witness:
    @staticmethod
    def find_spec(name, path=None, target=None):
        note(name)


def hear(event, args):
    if event == "subprocess.Popen" and "new-session" in args[1]:
        note("new-session")


sys.meta_path.insert(0, Witness)
sys.addaudithook(hear)
