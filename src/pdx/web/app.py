"""The routes. `guard.Guard` stands in front of all of them."""

from sse_starlette import EventSourceResponse
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Route, WebSocketRoute

from pdx.domain.errors import Invalid, NotFound, PdxError
from pdx.system import bundle
from pdx.views.overview.source import Source
from pdx.web import answers, api, images, pages
from pdx.web.live import Live
from pdx.web.visit import Visit

_STATIC = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_ANSWERS = {
    "/api/approval/{id}/approve": answers.approve,
    "/api/approval/{id}/deny": answers.deny,
    "/api/task/{id}/reply": answers.reply,
    "/api/alert/{id}/replay": answers.replay,
    "/api/alert/{id}/dismiss": answers.dismiss,
    "/api/alert/{id}/land": answers.land_again,
    "/api/change/{id}/land": answers.land,
    "/api/change/{id}/send-back": answers.send_back,
    "/api/change/{id}/drop": answers.drop,
    "/api/suggestion/{id}/accept": answers.accept_suggestion,
    "/api/suggestion/{id}/dismiss": answers.dismiss_suggestion,
    "/api/proposal/{id}/approve": answers.approve_proposal,
    "/api/proposal/{id}/reject": answers.reject_proposal,
}
# A reader that takes nothing for this long is dropped. Its page reconnects when it wakes.
_STALLED_SECONDS = 30


def build(source: Source, token: str) -> Starlette:
    twinned = {
        "/chain/{id}": pages.chain,
        "/task/{id}": pages.task,
        "/change/{id}": pages.change,
        "/report": pages.report,
        "/timeline": pages.timeline,
        "/whole/{name}/{id}": pages.whole_text,
    }
    routes: list[BaseRoute] = [
        Route("/", pages.overview),
        Route("/status.json", pages.overview),
        *(Route(path + end, page) for path, page in twinned.items() for end in (".json", "")),
        Route("/events", _events),
        Route("/image/{id}", _image),
        Route("/static/{name}", _static),
        *(Route(path, answer, methods=["POST"]) for path, answer in _ANSWERS.items()),
        Route("/api/health", api.health),
        Route("/api/config", api.config),
        Route("/api/graph", api.graph),
        Route("/api/task/{id}", api.task),
        Route("/api/daemon/status", api.daemon),
        WebSocketRoute("/ws/graph", api.graph_socket),
    ]
    app = Starlette(routes=routes, exception_handlers={PdxError: _refuse, HTTPException: _refuse})
    app.state.source, app.state.token, app.state.live = source, token, Live(source)
    return app


async def _events(request: Request) -> Response:
    changes = request.app.state.live.changes()
    events = ({"event": "change", "data": revision} async for revision in changes)
    return EventSourceResponse(events, send_timeout=_STALLED_SECONDS)


def _image(request: Request) -> Response:
    visit, id = Visit(request), request.path_params["id"]
    with visit.source.read() as tx:
        media_type, content = images.read(tx, id)
    if visit.given("token") and "text/html" in request.headers.get("accept", ""):
        # Or the token would stay in the address bar.
        return RedirectResponse(visit.image(id), 303, images.HEADERS)
    return Response(content, headers=images.HEADERS, media_type=media_type)


def _static(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in {file.name for file in bundle.resource("web", "static").iterdir()}:
        raise HTTPException(404)
    kind = _STATIC.get(name.rpartition(".")[2])
    # Its URL holds the token, so each launch has its own copy.
    keep = {"Cache-Control": "private, max-age=86400"}
    return Response(bundle.read("web", "static", name), headers=keep, media_type=kind)


def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, PdxError):
        return Visit(request).refuse(error)
    assert isinstance(error, HTTPException)
    if error.status_code == 404:
        return Visit(request).refuse(NotFound("There is no such page. Start from the overview."))
    answer = Visit(request).refuse(Invalid(f"This route does not take {request.method}."))
    answer.status_code = error.status_code
    return answer
