"""What a browser gets in place of a page when its link has no token, or an old one."""

import base64
import hashlib
from functools import cache

from markupsafe import Markup
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, Response

from pdx.system import bundle
from pdx.web import render


def page(request: HTTPConnection, refusal: str) -> Response:
    """It holds nothing of the box. Its script goes on if this browser has been given the token."""
    script, style = _inline("locked.js"), _inline("locked.css")
    # Another site must not be able to put Approve under the pointer.
    by_itself = request.headers.get("sec-fetch-site") in ("none", "same-origin")
    html = render.page("locked", refusal=refusal, by_itself=by_itself, script=script, style=style)
    policy = (
        f"default-src 'none'; script-src {_allowing(script)}; style-src {_allowing(style)}; "
        "form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
    )
    return HTMLResponse(html, 403, {"Content-Security-Policy": policy})


@cache
def _inline(name: str) -> Markup:
    """The static files need the token too."""
    return Markup(bundle.read("web", name))


def _allowing(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
