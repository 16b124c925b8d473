"""Carries requests to a Gitea. Its token goes to that site and to no other."""

from contextlib import suppress
from dataclasses import replace
from urllib.parse import urljoin

from pdx.config.load import Config
from pdx.config.sections.limits import Limits
from pdx.domain.text import one_line
from pdx.forges import addresses, http, logs, transport
from pdx.forges.errors import BadLogin
from pdx.forges.gitea import tokens
from pdx.forges.transport import Reply
from pdx.system.masking.digests import MASK

_HOPS = 4


class Client:
    def __init__(self, config: Config, site: str) -> None:
        self._config = config
        self._site = site
        self._limits = config.section(Limits)

    def send(self, method: str, path: str, body: bytes | None) -> Reply:
        limit = self._limits.forge_reply_bytes
        try:
            reply, elsewhere = self._within_site(method, path, body, limit)
        except TimeoutError:
            raise transport.too_slow(self._site, self._limits.forge_seconds) from None
        except OSError as error:
            raise transport.unreachable(self._site, f"{error.strerror or error}.") from None
        except http.TooLarge:
            raise transport.too_large(self._site, limit) from None
        if elsewhere:
            raise transport.unreadable(
                self._site,
                f"It sends the box on to {one_line(elsewhere.partition('?')[0], 200)}, which its "
                "token is not for. If the forge has moved, correct the remote and "
                "landing.token_files.",
            )
        return reply

    def end_of(self, path: str, size: int) -> bytes:
        with suppress(OSError):
            reply, elsewhere = self._within_site("GET", path, None, size, keep_the_end=True)
            if elsewhere:
                return logs.behind_link(elsewhere, self._site, self._limits.forge_seconds)
            return reply.body if reply.status == 200 else b""
        return b""

    def bad_login(self, said: str) -> BadLogin:
        return tokens.bad_login(self._config, self._site, said)

    def _within_site(
        self, method: str, path: str, body: bytes | None, limit: int, keep_the_end: bool = False
    ) -> tuple[Reply, str | None]:
        """The last reply, and where it points if that is off the site. A renamed repo redirects."""
        token = tokens.read(self._config, self._site)
        headers = {"Authorization": f"token {token}", "Content-Type": "application/json"}
        url, seconds = f"{self._site}/api/v1/{path}", self._limits.forge_seconds
        for _ in range(_HOPS):
            reply = http.send(
                method, url, headers, body, seconds=seconds, limit=limit, keep_the_end=keep_the_end
            )
            if reply.status not in http.REDIRECTS:
                break
            try:
                url = urljoin(url, reply.headers.get("location", ""))
            except ValueError:
                break
            if not addresses.is_within(url, self._site):
                return reply, url
        if reply.status != 200:
            # Gitea quotes a token that it does not know.
            reply = replace(reply, body=reply.body.replace(token.encode(), MASK.encode()))
        return reply, None
