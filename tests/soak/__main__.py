"""Runs tasks through a scratch box while its daemon, agents and tmux server are killed."""

import argparse
import shutil
import sys
import tempfile

from tests.soak.soak import Soak
from tests.support.box import Box

_COMPLAINTS_SHOWN = 10


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--tasks", type=int, default=1000)
    parser.add_argument("--faults", type=int, default=112)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=3600, help="fail if it takes longer")
    options = parser.parse_args()
    if options.tasks < 3:
        parser.error("--tasks must be at least 3")
    box = Box(tempfile.mkdtemp(prefix="pdx-soak-"))
    print(f"{options.tasks} tasks, {options.faults} kills, seed {options.seed}, in {box.root}")
    sys.stdout.flush()
    try:
        report = Soak(box, **vars(options)).run()
    finally:
        box.destroy()
    for name, value in report.figures.items():
        if isinstance(value, dict):
            value = ", ".join(f"{count} {kind}" for kind, count in value.items()) or "none"
        print(f"{name}: {value}")
    for name, complaints in report.checks.items():
        print(f"{'FAILED' if complaints else 'ok':6} {name}")
        for complaint in complaints[:_COMPLAINTS_SHOWN]:
            print(f"         {complaint}")
    if report.complaints:
        return f"The data dir is kept: {box.paths.data}"
    shutil.rmtree(box.root)
    return 0


sys.exit(main())
