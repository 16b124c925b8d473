"""Imported once, by the process whose forks open and close boxes, to do what each would repeat."""

import gc
import tempfile
from importlib import import_module
from pathlib import Path

from pdx.config.load import load
from pdx.system.paths import Paths

for name in (
    # A fork runs its parent's main script again, which imports this.
    "pytest",
    "tests.support.head_start.box",
    *("pdx.cli.main", "pdx.cli.pdx.open", "pdx.cli.pdx.close"),
    *("pdx.daemon.lifecycle", "pdx.daemon.service.setup", "pdx.supervisor.closing"),
):
    import_module(name)

# pydantic builds each validator when it is first used.
with tempfile.TemporaryDirectory() as empty:
    load(Paths(Path(empty), Path(empty, "config")))
gc.freeze()
