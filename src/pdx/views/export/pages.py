"""What each exported page says. A page holds nothing that changes unless its subject does."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pdx.domain.records import Artifact, Image, Task
from pdx.domain.text import fenced, one_line, printable
from pdx.store.graph import artifacts, edges
from pdx.store.records import tasks
from pdx.store.reports import landings, listings
from pdx.store.searching import chain_summaries, search_index
from pdx.store.transaction import Tx
from pdx.views.markdown.parts import TITLE_WIDTH, section

# What Markdown, HTML or Obsidian would take for syntax.
_SYNTAX = re.compile(r"[\\`*_\[\]<>#|~$%=&!^{}]")
_EDGES = {"after": "After", "gate": "Gated on", "about": "About", "repair": "Repairs"}


@dataclass(frozen=True)
class Page:
    # Relative to the export's folder.
    path: str
    text: str


@dataclass(frozen=True)
class Picture:
    """An artifact's image, which lies beside its page."""

    path: str
    content: bytes


def every(tx: Tx) -> Iterator[Page | Picture]:
    chains: dict[str, list[Task]] = defaultdict(list)
    for task in listings.every_task(tx):
        chains[task.chain_id].append(task)
    index = []
    for chain_id, members in chains.items():
        summary = chain_summaries.of(tx, chain_id)
        outcome = summary.outcome if summary and summary.outcome != "reopened" else "open"
        yield _chain(tx, members, outcome, summary.text if summary else "")
        for task in members:
            attached = artifacts.listing(tx, task.id)
            yield _task(tx, task, members[0], attached)
            images = artifacts.images(tx, task.id) if attached else {}
            for each in attached:
                image = images.get(each.id) if each.status == "active" else None
                yield _artifact(tx, each, task, image)
                if image:
                    yield Picture(_image_path(each, image), artifacts.image_content(tx, each.id)[1])
        link = _link("chain", chain_id, members[0].title, start="")
        index.append(f"- {_plain(members[0].created_at[:10])} {link}: {outcome}")
    yield _page("index.md", {"type": "index", "title": "Chains"}, ["", *(index or ["None yet."])])


def _chain(tx: Tx, members: Sequence[Task], outcome: str, summary: str) -> Page:
    root = members[0]
    facts = {
        "type": "chain",
        "id": root.chain_id,
        "title": root.title,
        "outcome": outcome,
        "scope": root.scope_id,
        "created": _time(root.created_at),
    }
    listed = [
        f"- {_task_link(t)}: {_plain(t.capability)}, {_plain(t.status)}"
        + (", unchecked" if landings.unchecked(tx, t) else "")
        for t in members
    ]
    lines = [
        *("", "[All chains](../index.md)"),
        *section("Summary", [f"- {_plain(line)}" for line in summary.splitlines()]),
        *section("Tasks", listed),
    ]
    return _page(_path("chain", root.chain_id), facts, lines)


def _task(tx: Tx, task: Task, root: Task, attached: Sequence[Artifact]) -> Page:
    facts = {
        "type": "task",
        "id": task.id,
        "title": task.title,
        "status": task.status,
        "check": "unchecked" if landings.unchecked(tx, task) else None,
        "capability": task.capability,
        "scope": task.scope_id,
        "chain": task.chain_id,
        "created": _time(task.created_at),
        "completed": task.completed_at and _time(task.completed_at),
    }
    linked = [
        *((_EDGES[edge.kind], edge.target_task_id) for edge in edges.outgoing(tx, task.id)),
        ("Supersedes", edges.replaced(tx, task.id)),
        ("Superseded by", edges.replacement(tx, task.id)),
    ]
    links = [f"- {how}: {_task_link(tasks.get(tx, other))}" for how, other in linked if other]
    listed = [
        f"- {_link('artifact', each.id, each.title)}: {_plain(each.kind)}"
        + (", rejected" if each.status == "rejected" else "")
        for each in attached
    ]
    reasons, result = search_index.reasons(tx, task.id), tasks.stored_result(tx, task.id)
    lines = [
        *("", f"- Chain: {_link('chain', task.chain_id, root.title)}", *links),
        *section("Request", fenced(tasks.body(tx, task.id))),
        *section("Artifacts", listed),
        *(line for kind, text in reasons for line in section(kind.title(), fenced(text))),
        *section("Result", _result(result) if task.status == "done" else []),
    ]
    return _page(_path("task", task.id), facts, lines)


def _artifact(tx: Tx, artifact: Artifact, task: Task, image: Image | None) -> Page:
    facts = {
        "type": "artifact",
        "id": artifact.id,
        "title": artifact.title,
        "kind": artifact.kind,
        "status": artifact.status,
        "task": task.id,
        "created": _time(artifact.created_at),
    }
    why, body = artifact.rejection_reason, artifacts.body(tx, artifact.id)
    shown = ["", f"![{_plain(artifact.title)}](../{_image_path(artifact, image)})"] if image else []
    lines = [
        *("", f"- Task: {_task_link(task)}"),
        *section("Rejected", fenced(why) if why else []),
        *shown,
        *(["", *fenced(body)] if body or not image else []),
    ]
    return _page(_path("artifact", artifact.id), facts, lines)


def _result(stored: str) -> list[str]:
    try:
        value = json.loads(stored)
        return fenced(json.dumps(value, ensure_ascii=False, indent=2)) if value else []
    except (ValueError, RecursionError):
        return fenced(stored)


def _page(path: str, facts: Mapping[str, str | None], lines: Sequence[str]) -> Page:
    front = [f"{name}: {_scalar(value)}" for name, value in facts.items() if value]
    heading = f"# {_plain(facts['title'] or '')}"
    return Page(path, printable("\n".join(["---", *front, "---", "", heading, *lines, ""])))


def _scalar(text: str) -> str:
    # A JSON string is a YAML one, but for two characters that YAML forbids.
    return json.dumps(re.sub("[\ufffe\uffff]", "\ufffd", one_line(text, 1000)), ensure_ascii=False)


def _plain(text: str) -> str:
    return _SYNTAX.sub(r"\\\g<0>", one_line(text, TITLE_WIDTH))


def _time(stamp: str) -> str:
    return f"{stamp.replace(' ', 'T')}Z"


def _task_link(task: Task) -> str:
    return _link("task", task.id, task.title)


def _link(kind: str, id: str, title: str, start: str = "../") -> str:
    return f"[{_plain(title)}]({start}{_path(kind, id)})"


def _image_path(artifact: Artifact, image: Image) -> str:
    return _path("artifact", artifact.id).removesuffix(".md") + image.suffix


def _path(kind: str, id: str) -> str:
    """Named by id, never by title. An imported id can be anything, and is not trusted either."""
    usual = re.fullmatch(r"(?:task|artifact)_([a-z0-9-]{1,80})", id)
    name = usual[1] if usual else hashlib.sha256(id.encode(errors="replace")).hexdigest()[:24]
    return f"{kind}s/{kind}_{name}.md"
