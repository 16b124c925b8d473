"""The pages. Each is also served as JSON, at its path with `.json` added."""

from typing import TypedDict, get_args

from starlette.requests import Request
from starlette.responses import Response

from pdx.domain.errors import Invalid
from pdx.store.records import tasks
from pdx.store.reports import listings
from pdx.store.supervision import approvals
from pdx.views.overview.shapes import (
    Overview,
)
from pdx.views.transcript import Lens
from pdx.web import details
from pdx.web.visit import Visit

_PREVIEW = 1500


class TimelinePage(Overview, details.Timeline):
    pass


class Preview(TypedDict):
    body: str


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
    name, lenses = visit.given("lens") or "normal", {each: each for each in get_args(Lens)}
    if name not in lenses:
        raise Invalid(f"There is no lens {name!r}. Choose from: {', '.join(lenses)}.")
    prefix, run = request.path_params["id"], visit.given("run")
    return visit.answer("task", details.task(visit.source, prefix, visit.at, run, lenses[name]))


def timeline(request: Request) -> Response:
    visit = Visit(request)
    now, history = visit.source.overview(visit.at, visit.wanted), details.NO_HISTORY
    if visit.source.exists:
        with visit.source.read() as tx:
            history = details.timeline(tx, visit.at)
    view: TimelinePage = {**now, **history}
    return visit.answer("timeline", view, questions={})


def _questions(visit: Visit, view: Overview) -> dict[str, approvals.ApprovalShape | Preview]:
    """For each item that can be answered here, the whole of what a person is answering."""
    found: dict[str, approvals.ApprovalShape | Preview] = {}
    if view["replay"] or not view["waiting"]:
        return found
    with visit.source.read() as tx:
        for item in view["waiting"]:
            if item["kind"] == "approval":
                found[item["key"]] = approvals.get(tx, item["id"]).as_json()
            elif item["kind"] in ("alert", "escalation"):
                body = tasks.opening(tx, item["id"], _PREVIEW + 1)
                found[item["key"]] = {"body": body[:_PREVIEW] + "…" * (len(body) > _PREVIEW)}
    return found


def _repos(visit: Visit) -> list[str]:
    if not visit.source.exists:
        return []
    with visit.source.read() as tx:
        return listings.repos(tx)
