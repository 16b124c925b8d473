"""Did each step really run? A lamp is lit or dark only on evidence, and otherwise unobserved."""

from collections.abc import Mapping, Sequence

from pdx.domain.records import Task
from pdx.domain.roles import VERIFY, ArtifactRule
from pdx.store.graph import artifacts
from pdx.store.landing import verifications
from pdx.store.reports import landings
from pdx.store.transaction import Tx
from pdx.views.overview.shapes import (
    Agent,
    LampState,
)

# A state, and the evidence for it.
Lamp = tuple[LampState, str]
NAMES = ("claimed", "gate", "artifacts", "check", "landed")
NOT_STARTED, ONLY_CLAIMED = "not started", "claimed"
_SETTLED = "needed no run"
_PROPOSED = "proposed in"
_NO_CHECK = "unchecked: no check ran"
_NOT_EXACTLY = "unchecked: the check did not pass on exactly these files"


def lamps(
    tx: Tx, task: Task, run: Agent | None, lands: bool, contract: Sequence[ArtifactRule]
) -> dict[str, Lamp]:
    """`run` last claimed the task. `lands` if it or its worktree has a landing."""
    found = (_claimed(task, run), _gate(run), _artifacts(tx, task, contract))
    return dict(zip(NAMES, (*found, *_landing(tx, task, lands)), strict=True))


def say_unchecked(lit: Mapping[str, Lamp]) -> bool:
    return lit["check"][1] in (_NO_CHECK, _NOT_EXACTLY)


def in_words(lit: Mapping[str, Lamp]) -> str:
    """What the lamps say, furthest step first, since a narrow place cuts off the end."""
    said = []
    # A landing that is held or sent back is queued again, with its check behind it.
    if lit["claimed"][0] == "dark" and lit["check"][0] == "unobserved":
        return _SETTLED if lit["claimed"][1] == _SETTLED else NOT_STARTED
    state, evidence = lit["landed"]
    if state != "unobserved":
        said.append("landed" if state == "lit" else "not landed")
    elif evidence.startswith(_PROPOSED):
        said.append("proposed")
    if say_unchecked(lit):
        said.append("unchecked")
    elif (state := lit["check"][0]) != "unobserved":
        said.append("check passed" if state == "lit" else "check failed")
    state, evidence = lit["artifacts"]
    if state != "unobserved":
        said.append("artifacts in" if state == "lit" else evidence)
    if (state := lit["gate"][0]) != "unobserved":
        said.append("gated" if state == "lit" else "gate silent")
    return ", ".join(said) or ONLY_CLAIMED


def _claimed(task: Task, run: Agent | None) -> Lamp:
    if run:
        return "lit", f"claimed by {run['agent']}"
    if task.status == "done" and not task.attempts:
        return "dark", _SETTLED
    if task.status == "queued" or not task.attempts:
        return "dark", "not claimed"
    return "unobserved", "the record of its claim was pruned"


def _gate(run: Agent | None) -> Lamp:
    if run is None:
        return "unobserved", "no run to watch"
    if not run["hooks"]:
        return "unobserved", "its run has no hooks, so the box cannot see its tool calls"
    if run["reported"]:
        return "lit", "its hooks reported, so its tool calls pass the gate"
    return "dark", "its hooks have not reported"


def _artifacts(tx: Tx, task: Task, contract: Sequence[ArtifactRule]) -> Lamp:
    if not any(rule.required and rule.capability == task.capability for rule in contract):
        return "unobserved", "none is required"
    if missing := artifacts.missing(tx, task, contract):
        return "dark", f"missing {', '.join(missing)}"
    return "lit", "every required artifact is there"


def _landing(tx: Tx, task: Task, lands: bool) -> tuple[Lamp, Lamp]:
    check: Lamp = ("unobserved", "no check has run")
    if task.capability == VERIFY and verifications.get(tx, task.id):
        # A version that she rejected must not look landed when a later one is.
        return ("unobserved", "she runs no check"), ("unobserved", "she lands nothing")
    if not lands:
        return check, ("unobserved", "no landing is planned")
    seen = landings.landing_events(tx, task)
    if checked := seen.get("land.checked"):
        check = ("lit", "the check passed") if checked["passed"] else ("dark", "the check failed")
    if _arrived_unchecked(tx, task, seen):
        check = ("dark", _NOT_EXACTLY) if checked else ("unobserved", _NO_CHECK)
    if landed := seen.get("land.landed"):
        return check, ("lit", f"on {landed['trunk']} as {str(landed['commit'])[:12]}")
    if proposed := seen.get("land.proposed"):
        return check, ("unobserved", f"{_PROPOSED} {proposed['url']}")
    if task.status == "done" and not landings.unfinished(tx, task):
        return check, ("unobserved", "no landing was recorded")
    return check, ("dark", "not landed")


def _arrived_unchecked(tx: Tx, task: Task, seen: Mapping[str, Mapping[str, object]]) -> bool:
    arrival = seen.get("land.landed") or seen.get("land.proposed")
    if arrival is None:
        # Its events may have been pruned.
        return landings.unchecked(tx, task)
    # Older events do not say, but there only a check that passed let work through.
    return not arrival.get("checked", seen.get("land.checked", {}).get("passed"))
