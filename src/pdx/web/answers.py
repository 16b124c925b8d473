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
    text = _text(await _body(request), "text")
    if not text.strip():
        raise Invalid("The reply is empty. Write something first.")

    def send() -> str:
        with Visit(request).source.store.write() as tx:
            task = tasks.resolve(tx, request.path_params["id"])
            if task.capability != ESCALATE or task.status in TERMINAL:
                raise Invalid(f"{task.id} is not an open escalation. Use: pdx tell WHO TEXT")
            about = f"In reply to {task.id}, titled {one_line(task.title, 200)!r}:"
            return messages.send(tx, role=PANDORA, sender="person", text=f"{about}\n\n{text}").id

    return success(Sent(message_id=await anyio.to_thread.run_sync(send)))


async def _decide(request: Request, approved: bool) -> Response:
    body = await _body(request)

    def decide() -> approvals.ApprovalShape:
        with Visit(request).source.store.write() as tx:
            return approvals.decide(
                tx,
                request.path_params["id"],
                approve=approved,
                always=body.get("always") is True,
                reason=_text(body, "text"),
                by="web",
            ).as_json()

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
