"""A scripted model on loopback. It speaks just enough of the Messages API for both harnesses.

A script is a function from a `Request` to a reply: `say`, `shell`, `call` or `refuse`.
"""

import json
import threading
import traceback
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# What every response reports, so that a test can multiply.
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50
_ERRORS = {401: "authentication_error", 429: "rate_limit_error", 400: "invalid_request_error"}


@dataclass(frozen=True)
class Reply:
    blocks: tuple = ()
    status: int = 200
    message: str = ""
    headers: dict = field(default_factory=dict)


def say(text):
    return Reply(({"type": "text", "text": text},))


def call(tool, *, saying=None, **arguments):
    """Use a tool. Its name is matched to the harness's own, whatever the case."""
    lead = say(saying).blocks if saying else ()
    return Reply((*lead, {"type": "tool_use", "name": tool, "input": arguments}))


def shell(command, saying=None):
    return call("bash", saying=saying, command=command)


def refuse(status, message="Scripted failure.", headers=None):
    return Reply(status=status, message=message, headers=headers or {})


def _text(content):
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text") or _text(block.get("content", "")) for block in content)


class Request:
    def __init__(self, body):
        self.body = body
        self.tools = [tool["name"] for tool in body.get("tools", [])]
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


def steps(*replies):
    """A script that gives these replies in order, then stops."""
    return lambda request: replies[request.turn] if request.turn < len(replies) else say("Done.")


class Model:
    def __init__(self):
        self.script = steps()
        self.requests = []
        # Tracebacks of a script that raised. The fixture fails the test on any.
        self.faults = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def answer(self, request):
        # Claude asks for a session title on the side, with no tools.
        if not request.tools:
            return say("A title")
        self.requests.append(request)
        try:
            return self.script(request)
        except Exception:
            self.faults.append(traceback.format_exc())
            return refuse(400, "The script raised.")

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        with suppress(ConnectionError, json.JSONDecodeError):
            request = Request(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            reply = self.server.model.answer(request)
            if reply.status == 200:
                events = _stream(request, reply)
                body = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
                self._send(reply, "text/event-stream", body)
            else:
                error = {"type": _ERRORS.get(reply.status, "api_error"), "message": reply.message}
                self._send(reply, "application/json", json.dumps({"type": "error", "error": error}))

    def _send(self, reply, kind, body):
        self.send_response(reply.status)
        headers = {"content-type": kind, "content-length": len(body.encode()), **reply.headers}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())


def _stream(request, reply):
    message = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request.body["model"],
        "content": [],
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1},
    }
    yield {"type": "message_start", "message": message}
    names = {name.lower(): name for name in request.tools}
    for index, block in enumerate(reply.blocks):
        if block["type"] == "text":
            start = {"type": "text", "text": ""}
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
