"""How soon each limit refuses, from the start of the command, with 1 GB of address space."""

import shutil
import tempfile
from statistics import median

from pdx.config.sections.limits import Limits
from tests.bench.figures import Figure
from tests.bench.overflows import OVERFLOWS, CappedBox
from tests.bench.timing import Broken, clocked

# More than the memory cap, so that a reader which takes it whole fails.
_SIZE = 2 << 30
# A sender is given this long on purpose, so its row shows the limit and the refusal together.
_SETTINGS = {"intake_seconds": 0.5, "forge_seconds": 0.5, "model_server_seconds": 0.5}


def limits(size):
    for label, (key, prepare, most) in OVERFLOWS.items():
        box = CappedBox(tempfile.mkdtemp(prefix="pdx-bench-"))
        try:
            box.write_config("supervisor.toml", {"limits": _SETTINGS})
            with prepare(box, getattr(Limits(**_SETTINGS), key), most or _SIZE) as attempt:
                seconds = [clocked(_refused, key, attempt) for _ in range(size(3))]
        finally:
            box.destroy()
            shutil.rmtree(box.root, ignore_errors=True)
        yield Figure(f"`{key}`: {label}", median(seconds), "s", must=2, seconds=seconds)


def _refused(key, attempt):
    if f"limits.{key}" not in (answer := attempt()):
        raise Broken(f"The answer does not name limits.{key}: {answer[:1000]}")
