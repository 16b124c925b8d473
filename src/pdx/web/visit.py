"""One request: what its URL asks for, and its answer as a page or as that page's JSON twin."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypedDict
from urllib.parse import urlencode

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, Response

from pdx.domain.errors import Invalid, NotFound, PdxError
from pdx.domain.moments import parse_past, parse_since
from pdx.store.reports.overview import LIMIT, Filter
from pdx.system.masking import known
from pdx.views.overview.source import Source
from pdx.web import guard, render

_MOST_ROWS = 2000
_FILTERS = ("scope", "q", "since", "limit")


class Problem(TypedDict):
    code: str
    message: str


class Failure(TypedDict):
    ok: Literal[False]
    error: Problem


@dataclass(frozen=True)
class Visit:
    request: HTTPConnection

    @property
    def source(self) -> Source:
        source: Source = self.request.app.state.source
        return source

    def given(self, name: str) -> str:
        return self.request.query_params.get(name, "").strip()

    @property
    def at(self) -> float | None:
        return parse_past(self.given("at"), time.time()) if self.given("at") else None

    @property
    def since(self) -> float | None:
        return (
            parse_since(self.given("since"), self.at or time.time())
            if self.given("since")
            else None
        )

    @property
    def limit(self) -> int:
        limit = self.given("limit") or str(LIMIT)
        if not (limit.isdecimal() and len(limit) < 9 and 0 < int(limit) <= _MOST_ROWS):
            raise Invalid(f"The limit is {limit!r}. Give a whole number from 1 to {_MOST_ROWS:,}.")
        return int(limit)

    @property
    def wanted(self) -> Filter:
        return Filter(self.given("scope"), self.given("q"), self.since, self.limit)

    @property
    def is_filtered(self) -> bool:
        return any(map(self.given, ("scope", "q", "since")))

    def number(self, name: str) -> int | None:
        if not (text := self.given(name)):
            return None
        if not (text.isascii() and text.isdecimal() and len(text) < 12):
            raise Invalid(f"`{name}` is {text[:80]!r}. Give a whole number.")
        return int(text)

    def link(self, path: str, **changes: object) -> str:
        """A URL that is safe to copy: it has no token. Filters stay on their own page."""
        kept = ("at", *_FILTERS) if path == self.request.url.path else ("at",)
        query = {**{name: self.given(name) for name in kept}, **changes}
        given = {name: value for name, value in query.items() if value}
        return f"{path}?{urlencode(given, errors='surrogateescape')}" if given else path

    @property
    def twin(self) -> str:
        """This page as JSON."""
        path, query = self.request.url.path, dict(self.request.query_params)
        return self.link("/status.json" if path == "/" else f"{path}.json", **query | {"token": ""})

    def static(self, name: str) -> str:
        return f"/static/{name}?token={self.request.app.state.token}"

    def image(self, artifact_id: str) -> str:
        """People copy an image's address, and no script can take a token out of that."""
        path = f"/image/{artifact_id}"
        return f"{path}?key={guard.key_to(path, self.request.app.state.token)}"

    @property
    def wants_json(self) -> bool:
        path = self.request.url.path
        return path.endswith(".json") or path.startswith("/api/")

    def answer(self, page: str, view: Mapping[str, object], **for_the_page: object) -> Response:
        if self.wants_json:
            return success(view)
        return HTMLResponse(render.page(page, visit=self, view=view, **for_the_page))

    def refuse(self, error: PdxError) -> Response:
        status = 404 if isinstance(error, NotFound) else 400 if isinstance(error, Invalid) else 500
        if self.wants_json:
            return as_json(failure(error), status)
        return HTMLResponse(render.page("error", visit=self, message=error.message), status)


def failure(error: PdxError) -> Failure:
    return {"ok": False, "error": {"code": error.code, "message": error.message}}


def success(view: Mapping[str, object]) -> Response:
    return as_json({"ok": True, **view})


def as_json(value: Mapping[str, object], status: int = 200) -> Response:
    # Escaped to ASCII, because a path may hold bytes that are not text.
    return Response(known.masked(json.dumps(value)), status, media_type="application/json")
