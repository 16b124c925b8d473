"""One task, and its artifacts."""

import json
from collections.abc import Mapping, Sequence

from pdx.domain.text import fenced, one_line
from pdx.store.reports.summaries import TaskSummary
from pdx.views.inspection import Evidence, Inspection
from pdx.views.markdown import parts
from pdx.views.markdown.parts import artifact_line, indented, left_out, section, task_line
from pdx.views.shapes import ArtifactShape, ArtifactWithBody

_RESULT_WIDTH = 400
_Facts = Mapping[str, str | None]


def inspection(view: Inspection, full: bool = False, more_facts: _Facts | None = None) -> str:
    """With `full`, each artifact's body and each earlier result is given whole."""
    task = view["task"]
    gates = [line for gate in task["gates"] for line in parts.gate_lines(gate, done_too=True)]
    result = json.dumps(task["result"], ensure_ascii=False, indent=2)
    has_artifacts = view["artifacts"] or any(step["artifacts"] for step in view["lineage"])
    dependencies = _listed(view["dependencies"], view.get("dependencies_omitted"))
    dependents = _listed(view["dependents"], view.get("dependents_omitted"))
    attached = _listed(view["attached_context"], view.get("attached_context_omitted"))
    hint = "Read an artifact with `pithos task artifact show ID`, or all of them with `--full`."
    return "\n".join(
        [
            f"# {task_line(task)}",
            "",
            *_facts(view, more_facts or {}),
            *section("Body", fenced(task["body"])),
            *section("Result", fenced(result) if task["result"] else []),
            *section("Artifacts", _artifacts(view["artifacts"], full)),
            *section("Depends on", dependencies),
            *section("Gates", gates),
            *section("History, oldest first", _lineage(view, full)),
            *section("Unlocks", dependents),
            *section("Tasks about this one", attached),
            *section("Late growth", [*map(parts.marker_line, view["late_growth_markers"])]),
            *(["", hint] if has_artifacts and not full else []),
        ]
    )


def artifact_list(task_id: str, artifacts: list[ArtifactShape]) -> str:
    lines = [f"- {artifact_line(artifact)}{_rejection(artifact)}" for artifact in artifacts]
    return "\n".join([f"# Artifacts of {task_id}", "", *(lines or ["None."])])


def artifact(shown: ArtifactWithBody) -> str:
    body = ["", *fenced(shown["body"])] if shown["body"] else []
    return "\n".join(
        [
            f"# {artifact_line(shown)}{_rejection(shown)}",
            "",
            f"Added to {shown['task_id']} by {shown['run_id']} at {shown['created_at']} UTC.",
            *(_image(shown) + body or ["", "It has no body."]),
        ]
    )


def _image(shown: ArtifactShape) -> list[str]:
    if (image := shown.get("image")) is None:
        return []
    name = image["media_type"].removeprefix("image/")
    return [
        "",
        f"Its image is a {name.upper()} of {image['width']:,} x {image['height']:,} pixels and "
        f"{image['size_bytes']:,} bytes. To save it:",
        f"  pithos task artifact show {shown['id']} --image > {shown['id']}.{name}",
    ]


def _facts(view: Inspection, more: _Facts) -> list[str]:
    task, source = view["task"], view["source"]
    described = f" ({task['scope_description']})" if task["scope_description"] else ""
    facts = {
        "Title": task["title"] if len(task["title"]) > parts.TITLE_WIDTH else None,
        "Scope": task["scope_id"] + described,
        "Parent repo": task["parent_repo_path"],
        "Attempts": f"{task['attempts']} of {task['max_attempts']}",
        "Fencing token": str(task["fencing_token"]),
        "Claimable": ("yes" if task["claimable"] else "no") if task["status"] == "queued" else None,
        "Parked": task.get("parked"),
        "Created": f"{task['created_at']} UTC",
        "Ended": task["completed_at"] and f"{task['completed_at']} UTC",
        "Repair Alert": view["repair_alert_kind"],
        "Supersedes": view["supersedes"],
        "Superseded by": view["superseded_by"],
        **more,
    }
    if source:
        facts["Repairs" if source["source_kind"] == "repair" else "About"] = task_line(source)
    return [f"- {name}: {one_line(value)}" for name, value in facts.items() if value]


def _listed(tasks: Sequence[TaskSummary], omitted: int | None) -> list[str]:
    return [f"- {task_line(task)}" for task in tasks] + left_out(omitted)


def _artifacts(artifacts: list[Evidence], full: bool) -> list[str]:
    lines = []
    for one in artifacts:
        lines.append(f"- {artifact_line(one)}")
        if full and one["body"]:
            lines += indented("\n".join(fenced(one["body"])).split("\n"))
    return lines


def _lineage(view: Inspection, full: bool) -> list[str]:
    lines = left_out(view.get("lineage_omitted"))
    for step in view["lineage"]:
        lines.append(f"- {task_line(step['task'])}")
        if result := step["task"]["result"]:
            text = json.dumps(result, ensure_ascii=False)
            lines.append(f"  - result: {one_line(text, None if full else _RESULT_WIDTH)}")
        lines += indented(_artifacts(step["artifacts"], full))
    return lines


def _rejection(shown: ArtifactShape) -> str:
    if shown["status"] != "rejected":
        return ""
    return f" (rejected: {one_line(shown['rejection_reason'] or '', _RESULT_WIDTH)})"
