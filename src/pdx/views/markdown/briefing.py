"""The briefing."""

from collections.abc import Iterable

from pdx.domain.text import one_line
from pdx.store.reports.summaries import TaskSummary
from pdx.views.briefing import BlockedTask, FullBriefing
from pdx.views.markdown import history, parts


def page(view: FullBriefing) -> str:
    blocked = [
        line for task in view["blocked"] for line in (_entry(task), *parts.indented(_reasons(task)))
    ]
    done = map(_entry, view["recentlyCompleted"])
    return "\n".join(
        [
            "# Briefing",
            *_section(
                "In progress", map(_entry, view["inProgress"]), view.get("inProgress_omitted")
            ),
            *_section("Ready", map(_entry, view["ready"]), view.get("ready_omitted")),
            *_section("Blocked", blocked, view.get("blocked_omitted")),
            *_section("Recently completed", done, view.get("recentlyCompleted_omitted")),
            *parts.section("Finished chains", history.lines(view.get("history", {}))),
        ]
    )


def _section(heading: str, entries: Iterable[str], omitted: int | None) -> list[str]:
    return parts.section(heading, [*entries, *parts.left_out(omitted)] or ["None."])


def _entry(task: TaskSummary) -> str:
    return f"- {parts.task_line(task)} ({one_line(task['scope_id'])})"


def _reasons(task: BlockedTask) -> list[str]:
    lines = [f"- waits on {blocker['id']} [{blocker['status']}]" for blocker in task["blockers"]]
    lines += parts.left_out(task.get("unresolved_dependency_ids_omitted"))
    for gate in task["gates"]:
        lines += parts.gate_lines(gate)
    return lines + ([f"- parked: {one_line(task['parked'])}"] if "parked" in task else [])
