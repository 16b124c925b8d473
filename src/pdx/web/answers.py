"""The one thing that the control centre writes: a person's answers."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import NotRequired, TypedDict

import anyio
from starlette.requests import Request
from starlette.responses import Response

from pdx.config import limits
from pdx.config.sizes import over
from pdx.curator import deciding as curating
from pdx.curator import showing
from pdx.domain.errors import Invalid
from pdx.domain.records import TERMINAL, ProposalShape, Suggestion
from pdx.domain.roles import ESCALATE, PANDORA
from pdx.domain.text import one_line
from pdx.store import alert_answers, suggestions
from pdx.store.graph import alerts
from pdx.store.messaging import messages
from pdx.store.records import tasks
from pdx.store.supervision import approvals
from pdx.store.transaction import Tx
from pdx.supervisor import dropping
from pdx.views.overview.source import Source
from pdx.web import questions
from pdx.web.visit import Visit, success
from pdx.workspace.changes import deciding
from pdx.workspace.land_tasks import LAND


class Sent(TypedDict):
    message_id: str


class Decided(TypedDict):
    approval: approvals.ApprovalShape


class Settled(TypedDict):
    suggestion: Suggestion


class Judged(TypedDict):
    proposal: ProposalShape


class Acted(TypedDict):
    task_ids: list[str]
    # What else a person should know, such as where dropped work is kept.
    notes: NotRequired[list[str]]


@dataclass(frozen=True)
class Answer:
    source: Source
    # What it answers, from the route.
    id: str
    body: Mapping[str, object]

    def text(self, name: str = "text") -> str:
        if not isinstance(text := self.body.get(name, ""), str):
            raise Invalid(f"The answer's {name!r} must be a string.")
        return text

    @property
    def also(self) -> list[str]:
        """The others that its card stood for when it was read. None that came later is answered."""
        ids = self.body.get("also", [])
        if not isinstance(ids, list) or not all(isinstance(id, str) and id.isascii() for id in ids):
            raise Invalid("The answer's 'also' must be a list of ids.")
        return ids

    @property
    def commit(self) -> str:
        if not (commit := self.text("commit")):
            raise Invalid('Name the change that was read, as {"commit": "..."}. See: pdx diff')
        return commit


def _route(
    act: Callable[[Answer], Mapping[str, object]],
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        answer = Answer(Visit(request).source, request.path_params["id"], await _body(request))
        return success(await anyio.to_thread.run_sync(act, answer))

    return endpoint


@_route
def approve(answer: Answer) -> Decided:
    return _decide(answer, approved=True)


@_route
def deny(answer: Answer) -> Decided:
    return _decide(answer, approved=False)


@_route
def reply(answer: Answer) -> Sent:
    """Pandora handles escalations, so the reply is a message to her."""
    if not (text := answer.text()).strip():
        raise Invalid("The reply is empty. Write something first.")
    with answer.source.store.write() as tx:
        task = tasks.resolve(tx, answer.id)
        key = questions.reply_key(task.id, answer.text("draft"), text)
        # Pandora may have closed the question on the strength of the first try.
        if sent := messages.keyed(tx, key):
            return {"message_id": sent[0].id}
        if task.capability != ESCALATE or task.status in TERMINAL:
            raise Invalid(f"{task.id} is not an open escalation. Use: pdx tell WHO TEXT")
        said = f"In reply to {task.id}, titled {one_line(task.title, 200)!r}:\n\n{text}"
        message = messages.send(tx, role=PANDORA, sender="person", text=said, key=key)
    return {"message_id": message.id}


@_route
def replay(answer: Answer) -> Acted:
    with answer.source.store.write() as tx:
        done = [alert_answers.replay(tx, id, answer.text()) for id in _alerts(tx, answer)]
    return {"task_ids": [task.id for task in done]}


@_route
def dismiss(answer: Answer) -> Acted:
    with answer.source.store.write() as tx:
        done = [alert_answers.dismiss(tx, id, answer.text()) for id in _alerts(tx, answer)]
    return {"task_ids": [task.id for task in done]}


@_route
def land_again(answer: Answer) -> Acted:
    """Repairs a landing that failed. It releases nothing that is held."""
    with answer.source.store.read() as tx:
        open_alerts = [alert_answers.open_alert(tx, id) for id in _alerts(tx, answer)]
        broken = [alerts.to_repair(tx, alert.id) for alert in open_alerts]
    if not (ids := [task.id for task in broken if task and task.capability == LAND]):
        raise Invalid(f"{answer.id} is about no broken landing. Run: pdx show {answer.id}")
    landed = deciding.land(answer.source.store, answer.source.config, ids)
    return {"task_ids": [each.task.id for each in landed]}


@_route
def land(answer: Answer) -> Acted:
    if answer.text().strip():
        raise Invalid("Nobody would read your comment. Send the change back, or clear the comment.")
    landed = deciding.land(answer.source.store, answer.source.config, [answer.id], answer.commit)
    return {"task_ids": [each.task.id for each in landed]}


@_route
def send_back(answer: Answer) -> Acted:
    commit, store, config = answer.commit, answer.source.store, answer.source.config
    if not answer.text().strip():
        raise Invalid("Say what should change, and then send it back.")
    sent = deciding.send_back(store, config, answer.id, answer.text(), commit=commit)
    return {"task_ids": [sent.task.id]}


@_route
def drop(answer: Answer) -> Acted:
    (dropped,) = dropping.drop(answer.source.store, answer.source.paths, [answer.id], answer.text())
    # The first line names the work, which the page does itself.
    notes = dropping.describe(dropped)[1:]
    return {"task_ids": [task.id for task in dropped.stopped.cancelled], "notes": notes}


@_route
def accept_suggestion(answer: Answer) -> Settled:
    with answer.source.store.write() as tx:
        return {"suggestion": suggestions.accept(tx, suggestions.resolve(tx, answer.id)["id"])}


@_route
def dismiss_suggestion(answer: Answer) -> Settled:
    with answer.source.store.write() as tx:
        found = suggestions.resolve(tx, answer.id)
        return {"suggestion": suggestions.dismiss(tx, found["id"], answer.text())}


@_route
def approve_proposal(answer: Answer) -> Judged:
    config = answer.source.config
    with answer.source.store.write() as tx:
        approved = curating.approve(tx, config, answer.id)
        return {"proposal": showing.shape(tx, config.paths, approved)}


@_route
def reject_proposal(answer: Answer) -> Judged:
    with answer.source.store.write() as tx:
        return {"proposal": showing.shape(tx, None, curating.reject(tx, answer.id, answer.text()))}


def _alerts(tx: Tx, answer: Answer) -> list[str]:
    return [answer.id, *(id for id in answer.also if tasks.get(tx, id).status not in TERMINAL)]


def _decide(answer: Answer, approved: bool) -> Decided:
    always, reason = answer.body.get("always") is True, answer.text()
    with answer.source.store.write() as tx:
        # The others first, since `always` would release them without the reason.
        for id in answer.also:
            if approvals.is_pending(tx, approvals.get(tx, id).id):
                approvals.decide(tx, id, approve=approved, reason=reason, by="web")
        decided = approvals.decide(
            tx, answer.id, approve=approved, always=always, reason=reason, by="web"
        )
    return {"approval": decided.as_json()}


async def _body(request: Request) -> dict[str, object]:
    raw, limit = bytearray(), (await anyio.to_thread.run_sync(limits.in_force)).web_request_bytes
    async for chunk in request.stream():
        raw += chunk
        if len(raw) > limit:
            raise Invalid(over("The answer", limit, "web_request_bytes", "Send it with `pdx tell`"))
    try:
        body = json.loads(raw or "{}")
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise Invalid('An answer is one JSON object, such as {"text": "Go ahead."}.')
    return body
