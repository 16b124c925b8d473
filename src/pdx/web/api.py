"""The routes of the original's page, in the shapes of the matching commands."""

import json
import time
from contextlib import suppress
from typing import Literal, TypedDict

import anyio
from starlette.requests import Request
from starlette.responses import Response
from starlette.websockets import WebSocket, WebSocketDisconnect

from pdx import __version__
from pdx.config.sections.supervisor import Supervision
from pdx.domain.errors import Invalid, PdxError
from pdx.domain.moments import parse_since
from pdx.domain.records import GLOBAL
from pdx.store.records import scopes, tasks
from pdx.store.reports.connections import Selection
from pdx.system.masking import known
from pdx.views.daemon_status import daemon_status
from pdx.views.graph import Graph
from pdx.views.graph import graph as graph_of
from pdx.views.inspection import inspect
from pdx.web.visit import Failure, Visit, as_json, failure, success

_LINKED_TASKS = 100
_GRAPH_TASKS = 500
# A whole graph is dear, so a burst of commits sends one.
_REST_SECONDS = 0.5


class Health(TypedDict):
    version: str


class Places(TypedDict):
    data_dir: str
    user_data_dir: str
    db_path: str


class GraphAnswer(TypedDict):
    ok: Literal[True]
    graph: Graph


def health(request: Request) -> Response:
    return success(Health(version=__version__))


def config(request: Request) -> Response:
    paths = Visit(request).source.paths
    return success(
        Places(data_dir=str(paths.data), user_data_dir=str(paths.user), db_path=str(paths.database))
    )


def graph(request: Request) -> Response:
    return as_json(_graph(Visit(request)))


def task(request: Request) -> Response:
    with Visit(request).source.read() as tx:
        found = tasks.resolve(tx, request.path_params["id"])
        return success(inspect(tx, found, _LINKED_TASKS))


def daemon(request: Request) -> Response:
    source = Visit(request).source
    with source.read() as tx:
        status = daemon_status(tx, source.paths, source.config.section(Supervision).max_afk)
    return success(status)


async def graph_socket(socket: WebSocket) -> None:
    """Sends what `/api/graph` would, at once, after each change, and every 30 seconds."""

    async def send() -> None:
        async for _ in socket.app.state.live.changes():
            view: GraphAnswer | Failure
            try:
                view = await anyio.to_thread.run_sync(_graph, Visit(socket))
            except PdxError as error:
                view = failure(error)
            with suppress(WebSocketDisconnect, RuntimeError):
                await socket.send_text(known.masked(json.dumps(view)))
            await anyio.sleep(_REST_SECONDS)

    await socket.accept()
    async with anyio.create_task_group() as group:
        group.start_soon(send)
        while (await socket.receive())["type"] != "websocket.disconnect":
            pass
        group.cancel_scope.cancel()


def _graph(visit: Visit) -> GraphAnswer:
    query = visit.request.query_params
    statuses = ",".join(query.getlist("status")).replace(",", " ").split()
    until = parse_since(text, time.time(), "until") if (text := visit.given("until")) else None
    filters = (statuses, query.getlist("search"), visit.since, until)
    selected = _selector(visit.given("selector"))
    with visit.source.read() as tx:
        selection = Selection("all", None, *filters)
        if task_id := visit.given("task") or selected.get("task"):
            selection = Selection("task", tasks.resolve(tx, task_id).id, *filters)
        elif scope_id := visit.given("scope") or selected.get("scope"):
            selection = Selection("scope", scopes.get(tx, scope_id).id, *filters)
        limit = visit.limit if visit.given("limit") else _GRAPH_TASKS
        contract = visit.source.config.artifact_rules
        return {"ok": True, "graph": graph_of(tx, selection, contract, limit)}


def _selector(text: str) -> dict[str, str]:
    """The original's spelling of `task` and `scope`."""
    match text.partition(":"):
        case ("" | "all", "", ""):
            return {}
        case ("global", "", ""):
            return {"scope": GLOBAL}
        case ("scope" | "task" as kind, _, id) if id:
            return {kind: id}
    raise Invalid(f"The selector is {text[:80]!r}. Give all, global, scope:ID or task:ID.")
