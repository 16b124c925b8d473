"""Runs tasks over two SSH hosts and a cluster, while links are cut and their parts are killed."""

import argparse
import sys

from tests.soak.hosts.soak import HostSoak
from tests.soak.report import run_and_print

parser = argparse.ArgumentParser(prog="python -m tests.soak.hosts", description=__doc__)
parser.add_argument("--tasks", type=int, default=200)
parser.add_argument("--faults", type=int, default=40)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--seconds", type=float, default=3600, help="fail if it takes longer")
options = parser.parse_args()
heading = f"{options.tasks} tasks, {options.faults} faults, seed {options.seed}"
sys.exit(run_and_print(heading, lambda box: HostSoak(box, **vars(options))))
