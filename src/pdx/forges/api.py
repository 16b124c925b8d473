"""Calls to a forge's API: JSON in known shapes, lists by the page, and failures by their cause."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, TypeVar
from urllib.parse import urlencode

from pydantic import TypeAdapter, ValidationError

from pdx.domain.text import one_line
from pdx.forges import transport
from pdx.forges.errors import Forbidden, ForgeError, Missing, RateLimited, Refused
from pdx.forges.records import ForgeRepo
from pdx.forges.transport import Reply, Transport
from pdx.system.masking import known

T = TypeVar("T")
_MOST_PAGES = 400
# What GitHub asks for when it names no time, and the longest that it ever names.
_USUAL_WAIT, _LONGEST_WAIT = 60, 3600


class Api:
    def __init__(
        self, repo: ForgeRepo, carrier: Transport, page_size: Mapping[str, int], limit: int
    ) -> None:
        self.requests = 0
        self._repo = repo
        self._carrier = carrier
        self._page_size = page_size
        self._limit = limit

    def get(self, path: str, shape: type[T]) -> T:
        return self.read(self.send("GET", path), shape)

    def send(self, method: str, path: str, fields: Mapping[str, object] | None = None) -> Reply:
        self.requests += 1
        body = None if fields is None else json.dumps(fields).encode()
        reply = self._carrier.send(method, path, body)
        if not 200 <= reply.status < 300:
            raise self._failure(reply, f"{method} {path.partition('?')[0]}")
        return reply

    def write(self, method: str, path: str, fields: Mapping[str, object]) -> None:
        """A proxy's page of HTML must not pass for a write that took effect."""
        if (reply := self.send(method, path, fields)).body.strip():
            self.read(reply, object)

    def end_of(self, path: str, size: int) -> bytes:
        self.requests += 1
        return self._carrier.end_of(path, size)

    def read(self, reply: Reply, shape: type[T]) -> T:
        try:
            value: T = _adapter(shape).validate_json(reply.body)  # type: ignore[arg-type]
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "the top"
            is_json = first["type"] != "json_invalid"
            fault = f"has the wrong shape at {where}" if is_json else "is not JSON"
            raise transport.unreadable(
                self._repo.site,
                f"Its answer {fault}. It starts: {_excerpt(reply.body)}\n\nLook for a proxy or a "
                "login page in the way, and check `forge` and `forge_url` under [landing] in "
                f"supervisor.toml. {transport.TRIES_AGAIN}",
            ) from None
        return value

    def every(self, path: str, shape: type[T], **query: Any) -> list[T]:
        return [each for page in self.pages(path, shape, **query) for each in page]

    def pages(
        self, path: str, shape: type[T], *, inside: str = "", untold: bool = False, **query: object
    ) -> Iterator[list[T]]:
        """`inside` is the key that holds the list. If its end is `untold`, an empty page is that.

        A page is asked for by its number. The forge's own link to it may name another host.
        """
        count, size, last = 0, 0, b""
        for number in range(1, _MOST_PAGES + 1):
            asked = urlencode({**query, **self._page_size, "page": number})
            reply = self.send("GET", f"{path}?{asked}")
            if (size := size + len(reply.body)) > self._limit:
                raise transport.too_large(self._repo.site, self._limit)
            items = self.read(reply, _page(shape, inside))  # type: ignore[arg-type]
            items = items[inside] if inside else items
            if not items or reply.body == last:
                return
            yield items
            count, last = count + len(items), reply.body
            total = reply.headers.get("x-total-count", "")
            has_more = total.isdecimal() and int(total) > count
            if not (untold or has_more or 'rel="next"' in reply.headers.get("link", "")):
                return
        raise transport.unreadable(self._repo.site, f"{path} has over {_MOST_PAGES} pages.")

    def missing(self, said: str) -> Missing:
        return Missing(
            f"{self._repo.url} was not found",
            f"{said}\n\nIt has gone, or the box's login may not see it. Check the address of the "
            "repo's remote, and what the token is allowed.",
        )

    def forbidden(self, said: str) -> Forbidden:
        title = f"The box's login lacks a right in {self._repo.url}"
        return Forbidden(title, f"{said}\n\nGive the account and its token that right.")

    def rate_limited(self, reply: Reply) -> RateLimited:
        now = time.time()
        wait = min(max(_told_to_wait(reply.headers, now), 1), _LONGEST_WAIT)
        return RateLimited(
            f"{self._repo.site} limits the box's requests",
            f"The box asks again in {round(wait)} s, as it was told to.",
            now + wait,
        )

    def _failure(self, reply: Reply, request: str) -> ForgeError:
        status, site, words = reply.status, self._repo.site, _words(reply.body)
        said = f"It answered {request} with {status}: {words}"
        is_spent = reply.headers.get("x-ratelimit-remaining") == "0"
        is_limit = is_spent or "retry-after" in reply.headers or "rate limit" in words.lower()
        if status == 429 or (status == 403 and is_limit):
            return self.rate_limited(reply)
        if status == 401:
            return self._carrier.bad_login(said)
        if status == 403:
            return self.forbidden(said)
        if status in (404, 410):
            return self.missing(said)
        if status >= 500 or status == 408:
            return transport.unreachable(site, said)
        if status < 400:
            return transport.unreadable(site, said)
        return Refused(f"{self._repo.url} refuses a request", said, status)


@cache
def _adapter(shape: type[Any]) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


@cache
def _page(shape: type[Any], inside: str) -> Any:
    from typing_extensions import TypedDict

    # Gitea spells an empty list as null.
    items = list[shape] | None  # type: ignore[valid-type]
    return TypedDict("Page", {inside: items}) if inside else items  # type: ignore[operator]


def _told_to_wait(headers: Mapping[str, str], now: float) -> float:
    after, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    # By the forge's own clock, which may differ from ours.
    with suppress(ValueError):
        now = parsedate_to_datetime(headers.get("date", "")).timestamp()
    if after.isdecimal():
        return float(after)
    with suppress(ValueError):
        return parsedate_to_datetime(after).timestamp() - now
    is_spent = headers.get("x-ratelimit-remaining") == "0"
    return float(reset) - now if is_spent and reset.isdecimal() else _USUAL_WAIT


def _words(body: bytes) -> str:
    """What an error says, without the JSON around it."""
    with suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
        error = json.loads(body)
        more = [
            x.get("message") or x if isinstance(x, dict) else x for x in error.get("errors") or ()
        ]
        return _excerpt(" ".join(map(str, [error["message"], *more])).encode(errors="replace"))
    return _excerpt(re.sub(rb"<[^<>]*>", b" ", body[:10_000]))


def _excerpt(body: bytes) -> str:
    return one_line(known.masked(body[:10_000].decode(errors="replace")), 300) or "(nothing)"
