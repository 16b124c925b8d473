"""A scripted model on loopback. It speaks just enough of the Messages API.

A harness that speaks another has a `dialect.py`, which translates both ways.
"""

import json
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from typing import Any, Protocol

from pdx.system.subpackages import with_module

Json = dict[str, Any]

# What every response reports.
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50


@dataclass(frozen=True)
class Reply:
    blocks: tuple[Json, ...] = ()
    status: int = 200
    # The body of a refusal.
    error: Json = field(default_factory=dict)
    headers: Mapping[str, object] = field(default_factory=dict)
    input_tokens: int = INPUT_TOKENS


def say(text: str) -> Reply:
    return Reply(({"type": "text", "text": text},))


def call(tool: str, *, saying: str | None = None, **arguments: Any) -> Reply:
    """Use a tool. Its name is matched to the harness's own, whatever the case."""
    lead = say(saying).blocks if saying else ()
    return Reply((*lead, {"type": "tool_use", "name": tool, "input": arguments}))


def _text(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text") or _text(block.get("content", "")) for block in content)


class Request:
    def __init__(self, body: Json, credential: str = "") -> None:
        self.body, self.credential = body, credential
        self.tools: list[str] = [tool["name"] for tool in body.get("tools", [])]
        self.system = _text(body.get("system", ""))
        messages = body["messages"]
        replies = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
        fresh = messages[replies[-1] + 1 :] if replies else messages
        # How many times the model has answered in this conversation.
        self.turn = len(replies)
        self.conversation = "\n".join(_text(message["content"]) for message in messages)
        # Everything since the model last spoke, and the part of it that tools gave.
        self.news = "\n".join(_text(message["content"]) for message in fresh)
        self.results = [
            _text(block.get("content", ""))
            for message in fresh
            for block in message["content"]
            if isinstance(block, dict) and block["type"] == "tool_result"
        ]


class Dialect(Protocol):
    """The module `harness/KIND/dialect.py`."""

    def speaks(self, path: str) -> bool: ...

    def as_messages(self, path: str, body: Json) -> Json:
        """The same request, in the shape of the Messages API."""

    def events(self, body: Json, blocks: tuple[Json, ...], tokens: tuple[int, int]) -> list[Json]:
        """The stream that answers `body`. The tokens are those of the input and of the output."""

    def refusal(self, status: int, error: Json) -> Json: ...


def _dialect(path: str) -> Dialect | None:
    known: list[Any] = list(map(import_module, with_module("harness", "dialect").values()))
    return next((each for each in known if each.speaks(path)), None)


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self, answer: Callable[[Request], Reply]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_port}"
        # Whatever a harness would send elsewhere comes here instead, and this is no proxy.
        proxies = {"HTTPS_PROXY": self.url, "HTTP_PROXY": self.url, "NO_PROXY": "127.0.0.1"}
        self.confinement = proxies | {name.lower(): value for name, value in proxies.items()}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def aside(self, request: Request) -> Reply:
        """Answer a request with no tools, such as one for a session's title."""
        return say("A title")

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        dialect = _dialect(self.path)
        try:
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            key = self.headers["authorization"] or self.headers["x-api-key"]
            request = Request(dialect.as_messages(self.path, body) if dialect else body, key)
        except (ValueError, TypeError, KeyError, AttributeError):
            self.send_error(400)
            return
        reply = (self.server.answer if request.tools else self.server.aside)(request)
        if reply.status != 200:
            error = dialect.refusal(reply.status, reply.error) if dialect else reply.error
            self._send(reply, "application/json", json.dumps(error))
        elif dialect:
            events = dialect.events(body, reply.blocks, (reply.input_tokens, OUTPUT_TOKENS))
            text = "".join(f"data: {json.dumps(each)}\n\n" for each in events)
            self._send(reply, "text/event-stream", text)
        else:
            named = _stream(request, reply)
            text = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in named)
            self._send(reply, "text/event-stream", text)

    def _send(self, reply: Reply, kind: str, body: str) -> None:
        self.send_response(reply.status)
        headers = {"content-type": kind, "content-length": len(body.encode()), **reply.headers}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())


def _stream(request: Request, reply: Reply) -> Iterator[Json]:
    message: Json = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request.body.get("model"),
        "content": [],
        "usage": {"input_tokens": reply.input_tokens, "output_tokens": 1},
    }
    yield {"type": "message_start", "message": message}
    names = {name.lower(): name for name in request.tools}
    for index, block in enumerate(reply.blocks):
        start: Json = {"type": "text", "text": ""}
        if block["type"] == "text":
            delta = {"type": "text_delta", "text": block["text"]}
        else:
            name = names.get(block["name"].lower(), block["name"])
            start = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name}
            start["input"] = {}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    used_tool = any(block["type"] == "tool_use" for block in reply.blocks)
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use" if used_tool else "end_turn"},
        "usage": {"output_tokens": OUTPUT_TOKENS},
    }
    yield {"type": "message_stop"}
