"""Running a soak in a scratch box, and printing what it found."""

import shutil
import sys
import tempfile

from tests.support.box import Box

_COMPLAINTS_SHOWN = 10


def run_and_print(heading, make_soak):
    """Returns what to exit with."""
    box = Box(tempfile.mkdtemp(prefix="pdx-soak-"))
    print(f"{heading}, in {box.root}")
    sys.stdout.flush()
    try:
        report = make_soak(box).run()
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
