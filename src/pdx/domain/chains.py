"""The edge that `--chain` adds from a new task to the task that its author holds."""

from collections.abc import Collection
from typing import Literal

from pdx.domain.errors import Invalid
from pdx.domain.records import EdgeKind
from pdx.domain.roles import ESCALATE
from pdx.domain.text import nearest

POLICIES = ["auto", "none", "held"]

Held = Literal["nothing", "plain", "repair", "attached", "loose"]
# What was applied, and the kind of edge to the held task.
Link = tuple[str, EdgeKind | None]

# `auto`, by what is held and whether the new task is an escalation. A missing row is refused.
_AUTO: dict[tuple[Held, bool], Link] = {
    ("nothing", False): ("flat_no_held_task", None),
    ("nothing", True): ("flat_no_held_task", None),
    ("plain", False): ("depends_on_held", "after"),
    ("plain", True): ("source_from_held", "about"),
    ("attached", False): ("depends_on_held_escalation", "after"),
    ("loose", False): ("flat_held_escalation_without_source", None),
    ("repair", True): ("flat_escalation_from_escalation", None),
    ("attached", True): ("flat_escalation_from_escalation", None),
    ("loose", True): ("flat_escalation_from_escalation", None),
}


def held_kind(capability: str, edge_kinds: Collection[EdgeKind]) -> Held:
    """Escalations differ by what their own edges point at."""
    if capability != ESCALATE:
        return "plain"
    if "repair" in edge_kinds:
        return "repair"
    return "attached" if "about" in edge_kinds or "gate" in edge_kinds else "loose"


def link(policy: str, held: Held, capability: str) -> Link:
    if policy not in POLICIES:
        raise Invalid(f"There is no chain policy {policy!r}. {nearest(policy, POLICIES)}")
    if policy == "none":
        return "none_selected", None
    if policy == "held":
        if held == "nothing":
            raise Invalid("--chain held needs a held task. Claim one first, or use --chain none.")
        if capability == ESCALATE:
            raise Invalid("An escalation cannot wait for the held task. Use --chain auto.")
        return "depends_on_held", "after"
    if found := _AUTO.get((held, capability == ESCALATE)):
        return found
    raise Invalid(
        "The held task is a Repair Alert, so new work cannot continue from it. Replay or "
        "supersede the broken task, or pass --chain none to queue separate work."
    )
