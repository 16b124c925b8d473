"""The briefing."""

from pdx.domain.text import one_line
from pdx.views.markdown import history, parts
from pdx.views.shapes import Shape

_HEADINGS = {
    "inProgress": "In progress",
    "ready": "Ready",
    "blocked": "Blocked",
    "recentlyCompleted": "Recently completed",
}


def page(view: Shape) -> str:
    lines = ["# Briefing"]
    for name, heading in _HEADINGS.items():
        entries = []
        for task in view[name]:
            entries.append(f"- {parts.task_line(task)} ({one_line(task['scope_id'])})")
            entries += parts.indented(_reasons(task) if name == "blocked" else [])
        lines += parts.section(heading, entries + parts.more(view, name) or ["None."])
    lines += parts.section("Finished chains", history.lines(view.get("history", {})))
    return "\n".join(lines)


def _reasons(task: Shape) -> list[str]:
    lines = [f"- waits on {blocker['id']} [{blocker['status']}]" for blocker in task["blockers"]]
    lines += parts.more(task, "unresolved_dependency_ids")
    for gate in task["gates"]:
        lines += parts.gate_lines(gate) if gate["state"] != "clear" else []
    return lines + ([f"- parked: {one_line(task['parked'])}"] if "parked" in task else [])
