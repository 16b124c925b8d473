"""Runs tasks through a scratch box while its daemon, agents and tmux server are killed."""

import argparse
import sys

from tests.soak.report import run_and_print
from tests.soak.soak import Soak


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--tasks", type=int, default=1000)
    parser.add_argument("--faults", type=int, default=112)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=3600, help="fail if it takes longer")
    parser.add_argument("--sandbox", action="store_true", help="confine the headless agents")
    options = parser.parse_args()
    if options.tasks < 3:
        parser.error("--tasks must be at least 3")
    heading = f"{options.tasks} tasks, {options.faults} kills, seed {options.seed}"
    heading += ", in the sandbox" * options.sandbox
    return run_and_print(heading, lambda box: Soak(box, **vars(options)))


sys.exit(main())
