"""Timing whole processes, with as little of the benchmark's own cost as possible."""

import os
import time
from collections import defaultdict
from typing import NamedTuple


class Broken(Exception):
    """The box misbehaved, so its figures would mean nothing."""


class Call(NamedTuple):
    seconds: float
    # Both streams.
    output: str


def call(argv, env, stdin=b""):
    """Run a program from spawn to exit. `stdin` must fit in a pipe."""
    argv = [str(word) for word in argv]
    theirs_in, ours_in = os.pipe()
    ours_out, theirs_out = os.pipe()
    os.write(ours_in, stdin)
    os.close(ours_in)
    streams = enumerate((theirs_in, theirs_out, theirs_out))
    actions = [(os.POSIX_SPAWN_DUP2, fd, number) for number, fd in streams]
    with open(ours_out, "rb", buffering=0) as pipe:
        began = time.perf_counter()
        try:
            pid = os.posix_spawn(argv[0], argv, env, file_actions=actions)
        finally:
            os.close(theirs_in)
            os.close(theirs_out)
        output = pipe.readall()
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        done = Call(time.perf_counter() - began, output.decode(errors="replace"))
    if status:
        raise Broken(f"{' '.join(argv)} exited with {status}: {done.output}")
    return done


def clocked(action, *args):
    began = time.perf_counter()
    action(*args)
    return time.perf_counter() - began


def in_turns(rounds, steps, warm_up=1):
    """Each step returns seconds. They take turns, so a noisy moment falls on all alike."""
    samples = defaultdict(list)
    for number in range(-warm_up, rounds):
        for name, step in steps.items():
            seconds = step()
            if number >= 0:
                samples[name].append(seconds)
    return dict(samples)
