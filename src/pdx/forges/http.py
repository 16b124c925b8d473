"""One HTTP request, with a deadline for all of it. No redirect is followed here."""

import ssl
import time
from collections.abc import Mapping
from concurrent.futures import Future
from functools import cache
from http.client import HTTPException, HTTPResponse
from threading import Thread
from urllib import request

from pdx import __version__
from pdx.forges.transport import Reply

REDIRECTS = (301, 302, 303, 307, 308)
_CHUNK = 1 << 16


class TooLarge(Exception):
    pass


def send(
    method: str,
    url: str,
    headers: Mapping[str, str],
    body: bytes | None = None,
    *,
    seconds: float,
    limit: int,
    keep_the_end: bool = False,
    direct: bool = False,
) -> Reply:
    """Raises `TimeoutError`, another `OSError`, or `TooLarge` unless only the end is kept.

    With `direct` it uses no proxy.
    """
    deadline = time.monotonic() + seconds
    outcome: Future[Reply] = Future()

    def fetch() -> None:
        try:
            named = {"User-Agent": f"pdx/{__version__}", **headers}
            asked = request.Request(url, body, named, method=method)
            with _opener(asked.type, direct).open(asked, timeout=seconds) as answer:
                content = _read(answer, deadline, limit, keep_the_end)
            given = {name.lower(): value for name, value in answer.headers.items()}
            outcome.set_result(Reply(answer.status, given, content))
        except (HTTPException, ValueError) as error:
            outcome.set_exception(OSError(f"The exchange broke off ({type(error).__name__})"))
        except Exception as error:
            cause = getattr(error, "reason", None)
            outcome.set_exception(cause if isinstance(cause, OSError) else error)

    # A socket's own timeout covers neither a name's look-up nor headers that trickle in.
    Thread(target=fetch, daemon=True).start()
    return outcome.result(seconds)


def _read(answer: HTTPResponse, deadline: float, limit: int, keep_the_end: bool) -> bytes:
    content = bytearray()
    while chunk := answer.read1(_CHUNK):
        content += chunk
        if time.monotonic() > deadline:
            raise TimeoutError
        if len(content) > limit and not keep_the_end:
            raise TooLarge
        del content[:-limit]
    if answer.length:
        raise OSError("The answer was cut short")
    return bytes(content)


def _opener(scheme: str, direct: bool = False) -> request.OpenerDirector:
    """Unlike the usual one, it opens no file, and takes any status as an answer."""
    opener = request.OpenerDirector()
    opener.add_handler(request.ProxyHandler({} if direct else None))
    opener.add_handler(request.HTTPHandler())
    opener.add_handler(request.UnknownHandler())
    if scheme == "https":
        opener.add_handler(request.HTTPSHandler(context=_trust(ssl.get_default_verify_paths())))
    return opener


@cache
def _trust(paths: ssl.DefaultVerifyPaths) -> ssl.SSLContext:
    """Loading the certificates costs more than many requests."""
    return ssl.create_default_context()
