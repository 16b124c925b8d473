"""What a seed decides: the jobs, and the moments at which something is killed."""

import random
from dataclasses import dataclass
from itertools import cycle, islice

# In these proportions, and in this order first, so that a short soak meets every kind.
VICTIMS = (
    *("agent", "daemon", "shim", "tmux", "agent and shim", "pandora", "warm server", "everything"),
    *("agent", "daemon", "agent", "shim", "daemon", "agent", "tmux", "agent and shim"),
)
JOBS = (
    *("intake", "triage", "execute", "split", "after", "design"),
    *("intake", "triage", "execute", "intake") * 3,
    *("split", "after"),
)
_CRASHES_ONE_IN = 100


@dataclass(frozen=True)
class Job:
    kind: str
    title: str


@dataclass(frozen=True)
class Fault:
    # It strikes `delay` seconds after this many jobs have been queued.
    after_jobs: int
    delay: float
    victim: str
    # Which of several candidates, from 0 to 1.
    pick: float
    # How long a dead daemon stays dead.
    outage: float


def jobs(seed, tasks):
    """Enough jobs to make this many tasks. A split makes two."""
    chance, kinds = random.Random(seed), []
    for kind in cycle(JOBS):
        if len(kinds) + kinds.count("split") >= tasks:
            break
        kinds.append(kind)
    chance.shuffle(kinds)
    made = []
    for number, kind in enumerate(kinds):
        ordinary = "crash" if number % _CRASHES_ONE_IN == 1 else "work"
        manner = "split" if kind == "split" else ordinary
        made.append(Job(kind, f"{manner} {chance.uniform(0.05, 0.6):.2f} {number}"))
    return made


def faults(seed, count, job_count):
    chance = random.Random(f"faults {seed}")
    victims = list(islice(cycle(VICTIMS), count))
    chance.shuffle(victims)
    moments = sorted(chance.randrange(1, job_count) for _ in victims)
    return [
        Fault(moment, chance.uniform(0, 0.3), victim, chance.random(), chance.uniform(0, 0.5))
        for moment, victim in zip(moments, victims, strict=True)
    ]
