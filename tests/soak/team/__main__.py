"""Lands changes while a teammate pushes, the person works, and Hope and the daemon are killed."""

import argparse
import sys

from tests.soak.report import run_and_print
from tests.soak.team.soak import TeamSoak

parser = argparse.ArgumentParser(prog="python -m tests.soak.team", description=__doc__)
parser.add_argument("--changes", type=int, default=210)
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()
heading = f"{options.changes} changes, seed {options.seed}"
sys.exit(run_and_print(heading, lambda box: TeamSoak(box, **vars(options))))
