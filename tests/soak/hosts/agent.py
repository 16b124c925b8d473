"""The agent of the hosts' soak. It tells a witness outside the box what it does, and when."""

import json
import os
import socket
import subprocess
import sys
import threading
import time

RUN = os.environ["PITHOS_RUN_ID"]
address, _, port = os.environ["WITNESS"].rpartition(":")
witness = socket.create_connection((address, int(port)))


def note(action, task=None):
    witness.sendall(json.dumps({"action": action, "task": task, "run": RUN}).encode() + b"\n")


def answer_roll_calls():
    while witness.recv(1):
        note("here")


def pithos(*words):
    done = subprocess.run(["pithos", "task", *words], input=b"Details.", capture_output=True)
    if done.returncode:
        sys.exit(0 if b"NO_CLAIMABLE_WORK" in done.stderr else done.stderr.decode())
    return json.loads(done.stdout)


def main():
    threading.Thread(target=answer_roll_calls, daemon=True).start()
    note("started")
    scope = os.environ["PITHOS_SCOPE_ID"]
    task = pithos("claim", "--scope", scope, "--capability", "execute")["task"]["id"]
    note("claimed", task)
    with open(task, "a") as file:
        file.write(RUN + "\n")
    for words in (["add", "--all"], ["commit", "--quiet", "--message", RUN]):
        subprocess.run(["git", *words], check=True)
    pithos("artifact", "add", "--kind", "note", "--title", RUN, "--stdin")
    time.sleep(float(pithos("inspect", task, "--json")["task"]["title"].split()[1]))
    pithos("complete")
    note("completed", task)


main()
