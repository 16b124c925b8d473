"""How a scripted model loads a skill."""

import re

from tests.support.harness.model import call, shell


def load(me, name):
    """As the harness tells its model to."""
    if me.kind == "claude":
        return call("Skill", skill=name)
    told = me.requests[0].system + me.requests[0].conversation
    path = re.search(rf"[^\s<>(`]+/{name}/SKILL\.md", told)[0]
    # Codex may list a short name for the folder, and say above what it stands for.
    root, _, rest = path.partition("/")
    if root:
        path = re.search(rf"`{root}` = `([^`]+)`", told)[1] + f"/{rest}"
    return call("read", path=path) if me.kind == "pi" else shell(f"cat {path}")
