"""Keeps CI within its hour. Most tests of a harness or a forge run on one of them, not on each.

A test marked `variant` is left out. Of a test's cases that are marked `one_in(N)`, each Nth runs.
"""

import zlib
from collections import defaultdict

import pytest

VARIABLE = "PDX_TEST_SAMPLE"
_SKIP = pytest.mark.skip(
    reason=f"{VARIABLE} is set, so a close relative runs. Unset it to run all."
)
_ONE_IN = 3
_VARIANTS = {"harness": {"kind", "edition"}, "forge": {"server"}}
# What must hold of each harness and each forge, at every commit.
_WHOLE = (
    *("stories/harness/test_story.py", "stories/harness/test_gate.py", "doctor/test_proof.py"),
    "forges/test_contract.py",
)


def thin(items):
    """The choice goes by a test's name, so it is the same on every run."""
    groups, tables = defaultdict(list), defaultdict(list)
    # `make versions` repeats what has passed already, on other programs.
    is_repeat = any("tests/versions/" in item.nodeid for item in items)
    for item in items:
        is_main = item.nodeid.startswith(("tests/versions/", "tests/stories/"))
        is_left_out = is_repeat and not is_main and zlib.crc32(item.nodeid.encode()) % _ONE_IN
        if is_left_out or item.get_closest_marker("variant"):
            item.add_marker(_SKIP)
        elif marker := item.get_closest_marker("one_in"):
            tables[item.nodeid.partition("[")[0], marker.args[0]].append(item)
        elif hasattr(item, "callspec") and not str(item.path).endswith(_WHOLE):
            names = {
                n for mark, each in _VARIANTS.items() if item.get_closest_marker(mark) for n in each
            }
            rest = {name: it for name, it in item.callspec.params.items() if name not in names}
            if len(rest) < len(item.callspec.params):
                groups[item.nodeid.partition("[")[0], repr(rest)].append(item)
    for (name, step), table in tables.items():
        first = zlib.crc32(name.encode()) % min(step, len(table))
        for position, item in enumerate(table):
            if position % step != first:
                item.add_marker(_SKIP)
    for (name, _), group in groups.items():
        chosen = group[zlib.crc32(name.encode()) % len(group)]
        for item in group:
            if item is not chosen:
                item.add_marker(_SKIP)
