"""What a site tells anyone, with no token: which forge it is, and which branch is protected."""

import json
from contextlib import suppress
from urllib.parse import quote

from pdx.forges import http
from pdx.forges.records import ForgeRepo, Kind
from pdx.forges.transport import Reply

# A person is waiting, and can name the forge themselves.
_SECONDS = 5
_BYTES = 1 << 20


def kind_of(site: str) -> Kind | None:
    with suppress(OSError, http.TooLarge):
        reply = _get(f"{site}/api/v1/version")
        said = _fields(reply)
        # A private Gitea refuses, in words of its own.
        if (reply.status == 200 and "version" in said) or "signed in" in str(said.get("message")):
            return "gitea"
        if any(name.startswith("x-github-") for name in _get(f"{site}/api/v3/meta").headers):
            return "github"
    return None


def is_protected_on_gitea(repo: ForgeRepo, branch: str) -> bool:
    """False too if the repo is private."""
    with suppress(OSError, http.TooLarge):
        reply = _get(f"{repo.site}/api/v1/repos/{repo.slug}/branches/{quote(branch)}")
        return _fields(reply).get("protected") is True
    return False


def _get(url: str) -> Reply:
    return http.send("GET", url, {}, seconds=_SECONDS, limit=_BYTES)


def _fields(reply: Reply) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(reply.body), dict):
            return found
    return {}
