"""The pages. Each is also served as JSON, at its path with `.json` added."""

from typing import cast, get_args

from starlette.requests import Request
from starlette.responses import Response

from pdx.domain.errors import Invalid
from pdx.store.supervision import approvals
from pdx.views.shapes import Shape
from pdx.views.transcript import Lens
from pdx.web import details
from pdx.web.visit import Visit

_PREVIEW = 1500


def overview(request: Request) -> Response:
    visit = Visit(request)
    view = visit.source.overview(visit.at, visit.wanted)
    if visit.wants_json:
        return visit.answer("overview", view)
    return visit.answer("overview", view, questions=_questions(visit, view), repos=_repos(visit))


def chain(request: Request) -> Response:
    visit = Visit(request)
    return visit.answer("chain", visit.source.chain(request.path_params["id"], visit.at))


def task(request: Request) -> Response:
    visit = Visit(request)
    lens = visit.given("lens") or "normal"
    if lens not in get_args(Lens):
        raise Invalid(f"There is no lens {lens!r}. Choose from: {', '.join(get_args(Lens))}.")
    prefix, run = request.path_params["id"], visit.given("run")
    return visit.answer("task", details.task(visit.source, prefix, visit.at, run, cast(Lens, lens)))


def timeline(request: Request) -> Response:
    visit = Visit(request)
    view = visit.source.overview(visit.at, visit.wanted)
    view.update(first=None, first_at=None, last=None, earlier=None, later=None, events=[])
    if visit.source.exists:
        with visit.source.read() as tx:
            view |= details.timeline(tx, visit.at)
    return visit.answer("timeline", view, questions={})


def _questions(visit: Visit, view: Shape) -> dict[str, Shape]:
    """For each item that can be answered here, the whole of what a person is answering."""
    found: dict[str, Shape] = {}
    if view["replay"] or not view["waiting"]:
        return found
    with visit.source.read() as tx:
        for item in view["waiting"]:
            if item["kind"] == "approval":
                found[item["key"]] = approvals.get(tx, item["id"]).as_json()
            elif item["kind"] in ("alert", "escalation"):
                sql = "SELECT substr(body, 1, ?) FROM tasks WHERE id = ?"
                body = tx.value(sql, (_PREVIEW + 1, item["id"]))
                found[item["key"]] = {"body": body[:_PREVIEW] + "…" * (len(body) > _PREVIEW)}
    return found


def _repos(visit: Visit) -> list[str]:
    if not visit.source.exists:
        return []
    with visit.source.read() as tx:
        sql = "SELECT canonical_path FROM scopes WHERE id >= 'repo:' AND id < 'repo;' ORDER BY id"
        return [row[0] for row in tx.all(sql)]
