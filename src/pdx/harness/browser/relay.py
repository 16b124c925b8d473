"""The MCP server that a harness starts. It passes what an agent may ask on to Playwright's, and
adds to each result what the proxy has refused.

It runs beside the harness, in the sandbox too, and imports only the standard library.
"""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from pdx.domain.errors import Invalid
from pdx.harness.browser import server, tools
from pdx.harness.browser.plan import Plan
from pdx.harness.browser.proxy import Proxy
from pdx.harness.browser.tools import Json

_LIST, _CALL = "tools/list", "tools/call"


def main(file: str) -> int:
    plan = Plan(**json.loads(Path(file).read_bytes()))
    try:
        proxy = Proxy(plan.hook)
        process = server.start(plan, proxy.url)
    except OSError as error:
        print(f"The browser did not start: {error}", file=sys.stderr)
        return 1
    assert process.stdin
    assert process.stdout
    relay = Relay(proxy, plan.message_bytes)
    # Python cannot exit while a thread reads `sys.stdin`.
    asked = open(0, "rb", closefd=False)  # noqa: SIM115
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    threading.Thread(target=relay.ask, args=(asked, process.stdin), daemon=True).start()
    with suppress(BrokenPipeError):
        relay.answer(process.stdout)
    return process.wait()


class Relay:
    def __init__(self, proxy: Proxy, most_bytes: int) -> None:
        self._proxy, self._most_bytes = proxy, most_bytes
        self._writing = threading.Lock()
        # The method of each request that has no answer yet.
        self._open: dict[object, str] = {}

    def ask(self, harness: IO[bytes], onward: IO[bytes]) -> None:
        """The server closes its browser and exits when its input ends."""
        with suppress(BrokenPipeError), onward:
            for message in self._messages(harness):
                if message.get("method") == _CALL:
                    try:
                        message["params"] = tools.checked(message.get("params") or {})
                    except Invalid as error:
                        self._refuse(message.get("id"), error.message)
                        continue
                    self._proxy.forget()
                if message.get("method") in (_LIST, _CALL):
                    self._open[message.get("id")] = message["method"]
                _send(onward, message)

    def answer(self, answers: IO[bytes]) -> None:
        for message in self._messages(answers):
            method = None if "method" in message else self._open.pop(message.get("id"), None)
            result = message.get("result")
            if result and method == _LIST:
                result["tools"] = tools.listed(result["tools"])
            elif result and method == _CALL and (failures := self._proxy.failures()):
                lines = "\n".join(f"- {host}: {why}" for host, why in failures.items())
                result["content"].append({"type": "text", "text": f"### Not reached\n{lines}"})
            self._tell(message)

    def _messages(self, stream: IO[bytes]) -> Iterator[Json]:
        while line := stream.readline(self._most_bytes + 1):
            if len(line) > self._most_bytes:
                while line and not line.endswith(b"\n"):
                    line = stream.readline(1 << 16)
                # Its id was not read, so no call may go on waiting for it.
                for each in list(self._open):
                    self._open.pop(each, None)
                    self._refuse(each, "That is more than `call_bytes` under [limits] allows.")
                continue
            with suppress(ValueError):
                if isinstance(message := json.loads(line), dict):
                    yield message

    def _refuse(self, call_id: object, why: str) -> None:
        result = {"content": [{"type": "text", "text": why}], "isError": True}
        self._tell({"jsonrpc": "2.0", "id": call_id, "result": result})

    def _tell(self, message: Json) -> None:
        with self._writing:
            _send(sys.stdout.buffer, message)


def _send(stream: IO[bytes], message: Json) -> None:
    stream.write(json.dumps(message).encode() + b"\n")
    stream.flush()
