"""What a release promised, and which of those promises today's code breaks.

Every list maps a name to its traits, such as `"pdx add --body": ["optional", "text"]`.
"""

import json
import re
from pathlib import Path

RELEASES = sorted(Path(__file__).parent.glob("store-*"))

# A key that is data, such as a scope id or a date, is written as `*`.
_FIELD_NAME = re.compile(r"[A-Za-z_][\w.]*")
_TYPES = {dict: "object", list: "array", str: "text", bool: "boolean", type(None): "null"}


def read(release, name):
    return json.loads((release / f"{name}.json").read_text())


def write(release, name, listing):
    """One name on each line, so that two releases can be compared with diff."""
    lines = (f"{json.dumps(key)}: {json.dumps(sorted(listing[key]))}" for key in sorted(listing))
    (release / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def add_fields(listing, path, value):
    """Note the type at each path of a JSON value, such as `pdx task list $.tasks[].id`."""
    listing.setdefault(path, set()).add(_TYPES.get(type(value), "number"))
    if isinstance(value, dict):
        for key, inner in value.items():
            add_fields(listing, f"{path}.{key if _FIELD_NAME.fullmatch(key) else '*'}", inner)
    elif isinstance(value, list):
        for inner in value:
            add_fields(listing, f"{path}[]", inner)


def broken(promised, today):
    """A line for each name or trait that is gone, and for each new input that must be given."""
    found = []
    for name, traits in promised.items():
        if name not in today:
            found.append(f"{name} is gone")
        elif lost := [trait for trait in traits if not _kept(trait, traits, today[name])]:
            found.append(f"{name} was {', '.join(lost)}; it is {', '.join(sorted(today[name]))}")
    for name, traits in today.items():
        owner = re.split(r"[ .](?=[^ .]*$)", name)[0]
        if "required" in traits and name not in promised and owner in promised:
            found.append(f"{name} is new, and required")
    return found


def _kept(trait, before, now):
    return (
        trait in now
        or trait == "required"
        # Any text includes each of a set of choices.
        or (trait.startswith("=") and "text" in now)
        # A reader that took a value or null still works if it always gets the value.
        or (trait == "null" and (len(before) == 1 or bool(set(before) & set(now))))
    )
