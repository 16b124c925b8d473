"""What `pdx show` prints for people."""

import json
from collections.abc import Mapping

from pdx.domain.text import fenced, one_line
from pdx.store.supervision.spending import SpentShape
from pdx.views import pull_requests
from pdx.views.anything import ShownOther, ShownTask
from pdx.views.listing import ListedRun
from pdx.views.markdown import task
from pdx.views.markdown.parts import indented, section
from pdx.views.overview import phrases
from pdx.views.shapes import MessageShape

# The fields that hold someone's own words, which are never cut or put on one line.
_PROSE = ("text", "body", "problem")


def of_task(shown: ShownTask) -> str:
    piece = [
        f"- {each['id']} [{each['capability']}] [{each['status']}] {one_line(each['title'], 200)}"
        for each in shown["piece"]
    ]
    places = [f"- {w['path']}, on {w['branch']} ({w['state']})" for w in shown["worktrees"]]
    reasons = [line for r in shown["reasons"] for line in _quoted(r["kind"], r["text"])]
    facts = {
        "Priority": str(shown["priority"] or ""),
        "Cost": _cost(shown["cost"]),
        "Pull request": "; ".join(
            f"{each['url']} ({pull_requests.in_words(each)})" for each in shown["pull_requests"]
        ),
    }
    return "\n".join(
        [
            task.inspection(shown, full=True, more_facts=facts),
            *section("Reasons given", reasons),
            *section("Messages", [line for each in shown["messages"] for line in _told(each)]),
            *section("Runs", _run_lines(shown["runs"])),
            *section("The whole piece of work", piece if len(piece) > 1 else []),
            *section("Worktrees", places),
            *section("Saved aside", [f"- {one_line(each, 500)}" for each in shown["saved"]]),
        ]
    )


def of_other(shown: ShownOther) -> str:
    if "artifact" in shown:
        return task.artifact(shown["artifact"])
    if run := shown.get("run"):
        facts = _record("run", {**run, "cost": _cost(shown.get("cost"))})
        return f"{facts}\n\nTo read what it did: pdx run transcript {run['id']}"
    if offered := shown.get("suggestion"):
        facts = _record(
            "suggestion", {**offered, "seen": f"by {phrases.count(offered['seen'], 'run')}"}
        )
        choice = f"\n\nTo decide: pdx suggestion accept|dismiss {offered['id']}"
        return facts + choice * (offered["status"] == "open")
    found = shown.get("message") or shown.get("event") or shown.get("schedule") or shown["monitor"]
    return _record(shown["kind"], found)


def _record(kind: str, fields: Mapping[str, object]) -> str:
    lines, prose = [f"# {fields.get('id') or fields['name']} [{kind}]", ""], []
    for name, value in fields.items():
        label = name.removesuffix("_id").replace("_", " ").capitalize()
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if value and name in _PROSE:
            prose += section(label, fenced(text))
        elif value and name not in ("id", "name", "seq"):
            zone = " UTC" if name.endswith("_at") and not text.endswith("Z") else ""
            lines.append(f"- {label}: {one_line(text)}{zone}")
    return "\n".join([*lines, *prose])


def _cost(spent: SpentShape | None) -> str | None:
    return phrases.spent(spent).removeprefix("cost ") if spent else None


def _run_lines(runs: list[ListedRun]) -> list[str]:
    """After a fallback, each says which harness it had."""
    are_mixed = len({run["harness"] for run in runs}) > 1
    return [f"- {_run_line(run)}" + f", in {run['harness']}" * are_mixed for run in runs]


def _run_line(run: ListedRun) -> str:
    line = f"{run['id']} [{run['agent']}] [{run['status']}] since {run['created_at']} UTC"
    line += f", on {run['host']}" if "host" in run else ""
    return line + ", confined" * run.get("confined", False)


def _told(message: MessageShape) -> list[str]:
    state = f"read by {message['read_by_run_id']}" if message["read_at"] else "unread"
    return _quoted(f"from {message['sender']}, {state}", message["text"])


def _quoted(heading: str, text: str) -> list[str]:
    return [f"- {heading}:", *indented("\n".join(fenced(text)).split("\n"))]
