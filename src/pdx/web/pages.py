"""The pages. Each is also served as JSON, at its path with `.json` added."""

from typing import get_args

from starlette.requests import Request
from starlette.responses import Response

from pdx.domain.errors import Invalid, NotFound
from pdx.domain.moments import parse_past
from pdx.domain.records import ProposalShape, Suggestion
from pdx.domain.text import one_line
from pdx.domain.times import stamp
from pdx.store import suggestions
from pdx.store.records import tasks
from pdx.store.reports import listings
from pdx.views.overview.chain import LIMIT as CHAIN_LIMIT
from pdx.views.overview.shapes import Counts, Overview, Wait
from pdx.views.report import reading
from pdx.views.transcript import Lens
from pdx.web import details, images, questions, whole
from pdx.web.changes import reading as change_reading
from pdx.web.visit import Visit

# How many suggestions each page lists, and for how long one stays there once it is decided.
_ON_THE_OVERVIEW, _ON_THE_REPORT, _LINGER_SECONDS = 3, 100, 60


class TimelinePage(Overview, details.Timeline):
    pass


class ChangePage(images.Gallery):
    task_id: str
    title: str
    changes: list[change_reading.Change]


def overview(request: Request) -> Response:
    visit = Visit(request)
    view = visit.source.overview(visit.at, visit.wanted)
    if visit.wants_json:
        return visit.answer("overview", view)
    asked = None if view["replay"] else _questions(visit, view["waiting"])
    totals = _totals(visit, view)
    offered = _suggested(visit, _ON_THE_OVERVIEW)
    return visit.answer(
        "overview",
        view,
        questions=asked,
        totals=totals,
        repos=_repos(visit),
        suggested=offered,
        proposals=_proposals(visit),
    )


def report(request: Request) -> Response:
    visit = Visit(request)
    if visit.given("at"):
        raise Invalid("The report always ends now. Leave out `at`, and give `since` for its start.")
    if not visit.source.exists:
        raise NotFound("This box has done nothing yet, so it has no report. Run: pdx open")
    with visit.source.read() as tx:
        since = parse_past(text, tx.now) if (text := visit.given("since")) else None
        view = reading.report(tx, visit.source.config, since)
        asked = questions.of(tx, view["waiting"])
    return visit.answer(
        "report",
        view,
        questions=asked,
        suggested=_suggested(visit, _ON_THE_REPORT),
        proposals=_proposals(visit),
    )


def chain(request: Request) -> Response:
    visit = Visit(request)
    limit = visit.number("tasks") or CHAIN_LIMIT
    return visit.answer("chain", visit.source.chain(request.path_params["id"], visit.at, limit))


def task(request: Request) -> Response:
    visit = Visit(request)
    name, lenses = visit.given("lens") or "normal", {each: each for each in get_args(Lens)}
    if name not in lenses:
        raise Invalid(f"There is no lens {name!r}. Choose from: {', '.join(lenses)}.")
    prefix, run = request.path_params["id"], visit.given("run")
    view = details.task(visit.source, prefix, visit.at, run, lenses[name], visit.number("before"))
    return visit.answer("task", view)


def change(request: Request) -> Response:
    visit = Visit(request)
    with visit.source.read() as tx:
        found = tasks.resolve(tx, request.path_params["id"])
        gallery = images.gallery(tx, found.id)
    if path := request.query_params.get("file"):
        changes = change_reading.one_file(visit.source, found.id, path)
    else:
        changes = change_reading.of(visit.source, found.id, visit.number("start") or 0)
    title = changes[0]["title"] if len(changes) == 1 else one_line(found.title, 300)
    view: ChangePage = {"task_id": found.id, "title": title, "changes": changes, **gallery}
    return visit.answer("change", view)


def whole_text(request: Request) -> Response:
    visit, asked = Visit(request), request.path_params
    view = whole.read(visit.source, asked["name"], asked["id"], visit.number("step"))
    return visit.answer("whole", view)


def timeline(request: Request) -> Response:
    visit = Visit(request)
    now, history = visit.source.overview(visit.at, visit.wanted), details.NO_HISTORY
    if visit.source.exists:
        with visit.source.read() as tx:
            history = details.timeline(tx, visit.at)
    view: TimelinePage = {**now, **history}
    return visit.answer("timeline", view, questions=None, totals=_totals(visit, now))


def _totals(visit: Visit, view: Overview) -> Counts:
    """The headline is of the whole box, whatever the plan is narrowed to."""
    return (visit.source.overview(visit.at) if visit.is_filtered else view)["counts"]


def _questions(visit: Visit, waiting: list[Wait]) -> questions.Questions | None:
    if not visit.source.exists:
        return None
    with visit.source.read() as tx:
        return questions.of(tx, waiting)


def _suggested(visit: Visit, most: int) -> tuple[list[Suggestion], int]:
    """Those to list, and how many are open. A rewind has none."""
    if visit.at is not None or not visit.source.exists:
        return [], 0
    with visit.source.read() as tx:
        return suggestions.listing(tx, most, tx.now - _LINGER_SECONDS), suggestions.count_open(tx)


def _proposals(visit: Visit) -> list[ProposalShape]:
    if visit.at is not None or not visit.source.exists:
        return []
    from pdx.views.report import reading

    with visit.source.read() as tx:
        return reading.proposals(tx, visit.source.config, stamp(tx.now - _LINGER_SECONDS))


def _repos(visit: Visit) -> list[str]:
    if not visit.source.exists:
        return []
    with visit.source.read() as tx:
        return listings.repos(tx)
