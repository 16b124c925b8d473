"""The JSON shapes of records, which scripts and agents rely on.

A list that was cut short is followed by `<name>_omitted`, the count of what was left out.
"""

from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict, TypeVar

from pdx.domain.records import (
    Artifact,
    ArtifactStatus,
    GateEdge,
    GateEdgeState,
    Image,
    Run,
    RunStatus,
    Scope,
    Task,
    TaskStatus,
)
from pdx.domain.roles import Mode, ScopeKind
from pdx.store.messaging.messages import Message
from pdx.store.records.scopes import Usage

Item = TypeVar("Item")
Document = TypeVar("Document", bound=Mapping[str, object])


class TaskState(TypedDict):
    id: str
    status: TaskStatus


class ScopeShape(TypedDict):
    id: str
    kind: ScopeKind
    canonical_path: str | None
    parent_repo_path: str | None
    archived_at: str | None
    description: str | None


class ScopeUsage(ScopeShape):
    task_count: int
    run_count: int
    path_missing: bool


class RunShape(TypedDict):
    id: str
    agent: str
    mode: Mode
    scope_id: str
    status: RunStatus
    task_id: str | None
    has_claimed_task: bool
    session_id: str
    harness_kind: str
    session_log_path: str
    created_at: str
    updated_at: str


class ImageShape(TypedDict):
    media_type: str
    width: int
    height: int
    size_bytes: int


class ArtifactShape(TypedDict):
    id: str
    task_id: str
    run_id: str
    kind: str
    title: str
    status: ArtifactStatus
    created_at: str
    rejected_at: NotRequired[str | None]
    rejected_by_run_id: NotRequired[str | None]
    rejection_reason: NotRequired[str | None]
    image: NotRequired[ImageShape]


class ArtifactWithBody(ArtifactShape):
    body: str


class ArtifactRef(TypedDict):
    id: str
    kind: str
    title: str
    image: NotRequired[ImageShape]


class MessageShape(TypedDict):
    id: str
    seq: int
    role: str
    run_id: str | None
    task_id: str | None
    sender: str
    text: str
    created_at: str
    read_at: str | None
    read_by_run_id: str | None


class MemberShape(TypedDict):
    task_id: str
    canonical_task_id: str
    status: TaskStatus


class BranchState(TypedDict):
    state: GateEdgeState
    members: list[MemberShape]
    members_omitted: NotRequired[int]


class GateEdgeShape(BranchState):
    target_task_id: str


class Parked(TypedDict):
    parked: NotRequired[str]


class Unresolved(TypedDict):
    unresolved_dependency_ids: list[str]
    unresolved_dependency_ids_omitted: NotRequired[int]


def state(task: Task) -> TaskState:
    return {"id": task.id, "status": task.status}


def parked(task: Task) -> Parked:
    return {"parked": task.parked} if task.parked else {}


def unresolved(task_ids: Sequence[str], limit: int) -> Unresolved:
    kept, omitted = cut(task_ids, limit)
    return trimmed(
        Unresolved(unresolved_dependency_ids=kept, unresolved_dependency_ids_omitted=omitted)
    )


def scope(record: Scope) -> ScopeShape:
    return {
        "id": record.id,
        "kind": record.kind,
        "canonical_path": record.canonical_path,
        "parent_repo_path": record.parent_repo_path,
        "archived_at": record.archived_at,
        "description": record.description,
    }


def scope_usage(usage: Usage) -> ScopeUsage:
    return {
        **scope(usage.scope),
        "task_count": usage.task_count,
        "run_count": usage.run_count,
        "path_missing": usage.path_missing,
    }


def run(record: Run) -> RunShape:
    return {
        "id": record.id,
        "agent": record.agent,
        "mode": record.mode,
        "scope_id": record.scope_id,
        "status": record.status,
        "task_id": record.task_id,
        "has_claimed_task": record.has_claimed_task,
        "session_id": record.session_id,
        "harness_kind": record.harness_kind,
        "session_log_path": record.session_log_path,
        "created_at": record.created_at,
        "updated_at": record.updated_at,
    }


def artifact(record: Artifact, image: Image | None = None) -> ArtifactShape:
    """The rejection columns appear only once it is rejected."""
    shape: ArtifactShape = {
        "id": record.id,
        "task_id": record.task_id,
        "run_id": record.run_id,
        "kind": record.kind,
        "title": record.title,
        "status": record.status,
        "created_at": record.created_at,
    }
    if record.status == "rejected":
        shape["rejected_at"] = record.rejected_at
        shape["rejected_by_run_id"] = record.rejected_by_run_id
        shape["rejection_reason"] = record.rejection_reason
    if image:
        shape["image"] = _image(image)
    return shape


def artifact_ref(record: Artifact, image: Image | None = None) -> ArtifactRef:
    shape: ArtifactRef = {"id": record.id, "kind": record.kind, "title": record.title}
    if image:
        shape["image"] = _image(image)
    return shape


def _image(image: Image) -> ImageShape:
    return {
        "media_type": image.media_type,
        "width": image.width,
        "height": image.height,
        "size_bytes": image.size_bytes,
    }


def message_shape(message: Message) -> MessageShape:
    return {
        "id": message.id,
        "seq": message.seq,
        "role": message.role,
        "run_id": message.run_id,
        "task_id": message.task_id,
        "sender": message.sender,
        "text": message.text,
        "created_at": message.created_at,
        "read_at": message.read_at,
        "read_by_run_id": message.read_by_run_id,
    }


def gate_edge(record: GateEdge, limit: int = 0) -> GateEdgeShape:
    return {"target_task_id": record.target_task_id, **branch_state(record, limit)}


def branch_state(record: GateEdge, limit: int) -> BranchState:
    """Over the limit, the members that keep the gate edge shut are the ones kept."""
    members = record.members
    if 0 < limit < len(members):
        members = sorted(members, key=lambda m: (m.status == "done", m.status == "queued"))
    kept, omitted = cut(members, limit)
    shown: list[MemberShape] = [
        {"task_id": m.task_id, "canonical_task_id": m.canonical_task_id, "status": m.status}
        for m in kept
    ]
    return trimmed(BranchState(state=record.state, members=shown, members_omitted=omitted))


def cut(items: Sequence[Item], limit: int) -> tuple[list[Item], int]:
    """At most `limit` items (0 for all), and how many more there were."""
    kept = list(items[: limit or None])
    return kept, len(items) - len(kept)


def trimmed(document: Document) -> Document:
    """Drops each `<name>_omitted` that is 0. Writing it first fixes its place among the keys."""
    assert isinstance(document, dict)
    for name in [name for name, n in document.items() if name.endswith("_omitted") and not n]:
        del document[name]
    return document
