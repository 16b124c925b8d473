"""The soak's agent: `python -IS agent.py NOTES_DIR`. Its task's title says what to do.

From its claim on, it and a helper in another session hold a lock named after the task. The kernel
frees that only when both are dead, so a second holder is seen whatever the store believes.
"""

import fcntl
import json
import os
import subprocess
import sys
import time

NOTES = sys.argv[1]
RUN, SCOPE = os.environ["PITHOS_RUN_ID"], os.environ["PITHOS_SCOPE_ID"]
# A task that crashes its agent does so until it has been dead-lettered and replayed.
LAST_CRASHING_TOKEN = 6


def note(action, task):
    line = json.dumps({"action": action, "task": task, "run": RUN, "time": time.time()})
    with open(os.path.join(NOTES, "agents.jsonl"), "a") as log:
        log.write(line + "\n")


def pithos(*words):
    done = subprocess.run(["pithos", "task", *words], input=b"Details.", capture_output=True)
    if done.returncode:
        sys.exit(0 if b"NO_CLAIMABLE_WORK" in done.stderr else done.stderr.decode())
    return json.loads(done.stdout)["task"]


def commit(task):
    """A file of this run's own, which must reach trunk however the run ends."""
    git_dir = subprocess.check_output(["git", "rev-parse", "--git-dir"], text=True).strip()
    # A git that was killed leaves its locks.
    subprocess.run(["find", git_dir, "-name", "*.lock", "-delete"], check=True)
    with open(RUN, "w") as file:
        file.write(task)
    for words in (["add", "--all"], ["commit", "--quiet", "--message", RUN]):
        subprocess.run(["git", *words], check=True)
    note("committed", task)


def main():
    task = pithos("claim", "--scope", SCOPE, "--capability", os.environ["PITHOS_CAPABILITY"])
    note("claimed", task["id"])
    lock = os.open(os.path.join(NOTES, task["id"]), os.O_CREAT | os.O_RDWR)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        note("found another holder", task["id"])
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    helper = subprocess.Popen(["sleep", "3600"], pass_fds=[lock], start_new_session=True, **quiet)

    manner, seconds, number = pithos("inspect", task["id"], "--json")["title"].split()
    if os.path.exists(os.path.join(os.path.dirname(NOTES), "data/pithos.sqlite")):
        note("saw the store", task["id"])
    if SCOPE.startswith("worktree:"):
        commit(task["id"])
    time.sleep(float(seconds))
    if manner == "crash" and task["token"] <= LAST_CRASHING_TOKEN:
        sys.exit("This task crashes its agent.")
    if manner == "split":
        flags = ["--scope", SCOPE, "--capability", "triage", "--title", f"work 0.1 {number}b"]
        note("queued", pithos("enqueue", *flags, "--stdin")["id"])
    note("finishing", task["id"])
    pithos("complete", task["id"], "--token", str(task["token"]))
    note("completed", task["id"])
    helper.kill()
    helper.wait()


main()
