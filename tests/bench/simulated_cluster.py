"""An API server whose pods start at once and run nothing, since one node holds only about 100.

The box's side is all real: its client, its streams and its beats.
"""

import asyncio
import json
import socket
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue

import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocketDisconnect

from pdx import __version__
from pdx.remote import messages
from pdx.remote.dialling import GREETING
from pdx.remote.kubernetes.manifest import CONTAINER
from pdx.remote.stream import Stream

_PODS = "/api/v1/namespaces/bench/pods"
_RUNNING = {"containerStatuses": [{"name": CONTAINER, "state": {"running": {}}}]}


class SimulatedCluster:
    def __init__(self, box):
        self._pods = {}
        listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        routes = [
            Route(_PODS, self._all, methods=["GET", "POST"]),
            WebSocketRoute(f"{_PODS}/{{name}}/exec", _exec),
        ]
        # In Kubernetes it is the client that pings, and the box's beats stand for that.
        settings = uvicorn.Config(
            Starlette(routes=routes), log_level="critical", ws_ping_interval=None
        )
        self._server = uvicorn.Server(settings)
        threading.Thread(target=self._server.run, args=([listener],), daemon=True).start()
        named = {
            "clusters": {"cluster": {"server": f"http://127.0.0.1:{listener.getsockname()[1]}"}},
            "users": {"user": {"token": "dummy"}},
            "contexts": {"context": {"cluster": "bench", "user": "bench", "namespace": "bench"}},
        }
        self._kubeconfig = box.root / "kubeconfig"
        listed = {kind: [{"name": "bench", **each}] for kind, each in named.items()}
        self._kubeconfig.write_text(json.dumps({"current-context": "bench", **listed}))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.should_exit = self._server.force_exit = True

    def table(self, **keys):
        where = {"kubeconfig": str(self._kubeconfig), "context": "bench", "namespace": "bench"}
        return {"kind": "kubernetes", **where, "image": "none", **keys}

    async def _all(self, request):
        if request.method == "POST":
            pod = await request.json() | {"status": _RUNNING}
            self._pods[pod["metadata"]["name"]] = pod
            return JSONResponse(pod)
        if one := request.query_params.get("fieldSelector"):
            event = {"type": "ADDED", "object": self._pods[one.partition("=")[2]]}
            return Response(json.dumps(event) + "\n")
        return JSONResponse({"items": list(self._pods.values())})


async def _exec(websocket):
    await websocket.accept("v5.channel.k8s.io")
    hello = json.loads((await websocket.receive_bytes())[1:])
    far = _FarSide(websocket, asyncio.get_running_loop())
    far.write(GREETING + json.dumps({"version": __version__, "data": "/pdx"}).encode() + b"\n")
    Stream(far, hello["silence_seconds"], far.answer, dials=False).start()
    with suppress(WebSocketDisconnect):
        while True:
            far.arrived.put((await websocket.receive_bytes())[1:])
    far.close()


class _FarSide:
    """A pipe, and what answers on it."""

    def __init__(self, websocket, loop):
        self._websocket, self._loop, self.arrived = websocket, loop, SimpleQueue()

    def read(self, seconds):
        with suppress(Empty):
            return self.arrived.get(timeout=seconds)

    def write(self, data):
        asyncio.run_coroutine_threadsafe(self._websocket.send_bytes(b"\1" + data), self._loop)

    def close(self):
        self.arrived.put(b"")

    def complaint(self):
        return ""

    def answer(self, channel):
        asked = messages.receive(channel, 1 << 24)
        result = {"argv": ["true"], "env": {}, "stdin": None, "facts": {}}
        if asked["operation"] == "following.follow":
            self._mirror = channel
            messages.send(channel, {"strays": []})
            channel.recv()
        elif asked["operation"] == "runs.start":
            sighting = {"liveness": "alive", "pid": 7, "exit_status": None}
            messages.send(self._mirror, {"run": asked["args"]["run"], "sighting": sighting})
            result = {"name": asked["args"]["name"], "sent": 2}
        messages.send(channel, {"result": result})
