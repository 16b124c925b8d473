"""The one thing that the control centre writes: a person's answers."""

import json
from typing import TypedDict

import anyio
from starlette.requests import Request
from starlette.responses import Response

from pdx.config import limits
from pdx.config.sizes import over
from pdx.domain.errors import Invalid
from pdx.domain.records import TERMINAL
from pdx.domain.roles import ESCALATE, PANDORA
from pdx.domain.text import one_line
from pdx.store.messaging import messages
from pdx.store.records import tasks
from pdx.store.supervision import approvals
from pdx.web import questions
from pdx.web.visit import Visit, success


class Sent(TypedDict):
    message_id: str


class Decided(TypedDict):
    approval: approvals.ApprovalShape


async def approve(request: Request) -> Response:
    return await _decide(request, approved=True)


async def deny(request: Request) -> Response:
    return await _decide(request, approved=False)


async def reply(request: Request) -> Response:
    """Pandora handles escalations, so the reply is a message to her."""
    body = await _body(request)
    text, draft = _text(body, "text"), _text(body, "draft")
    if not text.strip():
        raise Invalid("The reply is empty. Write something first.")

    def send() -> str:
        with Visit(request).source.store.write() as tx:
            task = tasks.resolve(tx, request.path_params["id"])
            key = questions.reply_key(task.id, draft, text)
            # Pandora may have closed the question on the strength of the first try.
            if sent := messages.keyed(tx, key):
                return sent[0].id
            if task.capability != ESCALATE or task.status in TERMINAL:
                raise Invalid(f"{task.id} is not an open escalation. Use: pdx tell WHO TEXT")
            said = f"In reply to {task.id}, titled {one_line(task.title, 200)!r}:\n\n{text}"
            return messages.send(tx, role=PANDORA, sender="person", text=said, key=key).id

    return success(Sent(message_id=await anyio.to_thread.run_sync(send)))


async def _decide(request: Request, approved: bool) -> Response:
    body = await _body(request)
    always, reason = body.get("always") is True, _text(body, "text")

    def decide() -> approvals.ApprovalShape:
        with Visit(request).source.store.write() as tx:
            id = request.path_params["id"]
            one = approvals.decide(tx, id, approve=approved, always=always, reason=reason, by="web")
            if approved and reason.strip():
                # A harness shows its model the reason for a denial, and none for a call that runs.
                said = f"I approved {one_line(one.summary, 200)!r}, and add:\n\n{reason}"
                messages.send(tx, run_id=one.run_id, sender="person", text=said)
            return one.as_json()

    return success(Decided(approval=await anyio.to_thread.run_sync(decide)))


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


def _text(body: dict[str, object], name: str) -> str:
    if not isinstance(text := body.get(name, ""), str):
        raise Invalid(f"The answer's {name!r} must be a string.")
    return text
