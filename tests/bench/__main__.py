"""Measures the box against its baselines. A slow figure is reported; only a broken run fails."""

import argparse
import os
import platform
import signal
import sqlite3
import sys
import time
import traceback
from functools import partial
from pathlib import Path

from tests.bench.figures import table
from tests.bench.rows import (
    calls,
    dispatch,
    drain,
    fleet,
    hosts,
    landing,
    limits,
    overhead,
    page,
    pods,
    pull_requests,
    sandbox,
    scale,
)

ROWS = {
    "warm": calls.warm,
    "link": calls.link,
    "cold": calls.cold,
    "gate": calls.gate,
    "dispatch": dispatch.dispatch,
    "sandbox": sandbox.launch,
    "far": hosts.calls,
    "far-idle": hosts.idle,
    "pod": pods.launch,
    "open": dispatch.opening,
    "drain": drain.drain,
    "finished": scale.finished,
    "backlog": scale.backlog,
    "page": page.page,
    "fleet": fleet.fleet,
    "kept": fleet.kept,
    "growth": fleet.growth,
    "landing": landing.landing,
    "pulls": pull_requests.following,
    "limits": limits.limits,
    "prompts": calls.prompts,
    "claude": overhead.claude,
    "pi": overhead.pi,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument(
        "--only", action="append", choices=ROWS, metavar="ROW", help=f"one of: {', '.join(ROWS)}"
    )
    parser.add_argument("--quick", action="store_true", help="a tenth of each size and sample")
    parser.add_argument(
        "--dump", type=Path, metavar="DIR", help="save each model request of the rows claude and pi"
    )
    options = parser.parse_args()
    rows = ROWS | {kind: partial(ROWS[kind], dump=options.dump) for kind in ("claude", "pi")}

    def size(full):
        return max(int(full) // 10, 2) if options.quick else full

    # So that the boxes are taken down, as after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    load = os.getloadavg()[0]
    figures, broken = [], []
    for name in options.only or ROWS:
        print(f"{name}...", end=" ", file=sys.stderr, flush=True)
        began = time.monotonic()
        try:
            figures.extend(rows[name](size))
        except Exception:
            traceback.print_exc()
            broken.append(name)
        print(f"{time.monotonic() - began:.0f} s", file=sys.stderr)
    print(
        f"\n{platform.system()} {platform.machine()}, {os.cpu_count()} cores, load {load:.1f} at "
        f"the start. Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}.\n"
    )
    print(table(figures))
    return f"Broken: {', '.join(broken)}." if broken else 0


sys.exit(main())
