"""The `ssh` of `nearby.py`. As with the real one, ending it only closes the command's pipes."""

import os
import signal
import sys
import threading
from contextlib import suppress


def fail(words):
    print(words, file=sys.stderr, flush=True)
    os._exit(255)


def copy(source, sink):
    with suppress(OSError):
        while data := os.read(source, 1 << 16):
            while data:
                data = data[os.write(sink, data) :]
    os.close(sink)


def main(known, *words):
    flags, (target, *command) = words[: words.index("--")], words[words.index("--") + 1 :]
    signal.signal(signal.SIGUSR1, lambda *_: fail(f"Connection to {target} closed."))
    root = f"{known}/{target}.host"
    if not os.path.exists(root):
        fail(f"ssh: Could not resolve hostname {target}: Name or service not known")
    if os.path.exists(f"{root}/cut"):
        fail(f"ssh: connect to host {target} port 22: No route to host")
    with open(f"{root}/home/.ssh/environment") as file:
        env = dict(line.rstrip("\n").split("=", 1) for line in file)
    os.chdir(env["HOME"])
    argv = ["/bin/sh", "-c", " ".join(command)]
    if "-t" in flags:
        os.execve(argv[0], argv, {**env, "TERM": os.environ.get("TERM", "dumb")})
    pipes = [os.pipe() for _ in range(3)]
    theirs = [pipes[0][0], pipes[1][1], pipes[2][1]]
    if not (pid := os.fork()):
        os.setsid()
        for number, end in enumerate(theirs):
            os.dup2(end, number)
        os.execve(argv[0], argv, env)
    for end in theirs:
        os.close(end)
    threading.Thread(target=copy, args=(0, pipes[0][1]), daemon=True).start()
    (errors := threading.Thread(target=copy, args=(pipes[2][0], os.dup(2)))).start()
    copy(pipes[1][0], os.dup(1))
    errors.join()
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    os._exit(status if status >= 0 else 255)


if __name__ == "__main__":
    main(*sys.argv[1:])
