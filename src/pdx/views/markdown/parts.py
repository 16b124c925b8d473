"""The pieces that every Markdown view is made of."""

from collections.abc import Iterable

from pdx.domain.text import one_line
from pdx.store.graph.gate_edges import Marker
from pdx.store.reports.summaries import TaskSummary
from pdx.views.shapes import ArtifactRef, GateEdgeShape

TITLE_WIDTH = 200


def task_line(task: TaskSummary) -> str:
    title = one_line(task["title"], TITLE_WIDTH)
    unchecked = " [unchecked]" if task.get("unchecked") else ""
    return f"{task['id']} [{task['capability']}] [{task['status']}]{unchecked} {title}"


def artifact_line(artifact: ArtifactRef) -> str:
    kinds = f"[{artifact['kind']}]" + " [image]" * ("image" in artifact)
    return f"{artifact['id']} {kinds} {one_line(artifact['title'], TITLE_WIDTH)}"


def gate_words(target_id: str, state: str) -> str:
    # Alone, "open" would read as "may pass".
    return f"gate on {target_id}: {'still waits for open work' if state == 'open' else state}"


def gate_lines(gate: GateEdgeShape, done_too: bool = False) -> list[str]:
    """The gate edge's state, and the members that it waits for."""
    lines = [f"- {gate_words(gate['target_task_id'], gate['state'])}"]
    statuses = {member["canonical_task_id"]: member["status"] for member in gate["members"]}
    shown = [f"  - {id} [{now}]" for id, now in statuses.items() if done_too or now != "done"]
    lines += shown
    return lines + (indented(left_out(gate.get("members_omitted"))) if shown else [])


def marker_line(marker: Marker) -> str:
    change = (
        f"{marker['replacement_task_id']} superseded {marker['superseded_task_id']}"
        if marker["mutation_kind"] == "supersession"
        else f"{marker['edge_task_id']} joined the branch"
    )
    return (
        f"- {change} after {marker['gate_task_id']} had passed its gate on "
        f"{marker['gate_target_task_id']}"
    )


def left_out(count: int | None) -> list[str]:
    """The line that owns up to what a bounded list left out."""
    return [f"- … {count:,} more left out. `--limit 0` shows all."] if count else []


def indented(lines: Iterable[str], levels: int = 1) -> list[str]:
    return ["  " * levels + line for line in lines]


def section(heading: str, lines: list[str]) -> list[str]:
    """Nothing at all when there is nothing to say."""
    return ["", f"## {heading}", "", *lines] if lines else []
