"""The end of a failed job's log, fit to be read."""

import ipaddress
import re
import socket
from contextlib import suppress
from urllib.parse import urljoin, urlsplit

from pdx.domain.text import printable
from pdx.forges import http
from pdx.system.masking import known

# Far more than is kept, since a runner tidies up at length after the step that failed.
FETCHED_BYTES = 256 << 10
_KEPT_CHARS = 8000
_HOPS = 4
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_TIME = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)

IpAddress = ipaddress.IPv4Address | ipaddress.IPv6Address


def readable(end: bytes) -> str:
    text = known.masked(_TIME.sub("", _COLOUR.sub("", end.decode(errors="replace"))))
    if (error := text.rfind("##[error]")) >= 0:
        text = text[:error] + text[error:].partition("\n")[0]
    return printable(text.replace("\r\n", "\n").replace("\r", "\n").strip()[-_KEPT_CHARS:])


def behind_link(url: str, site: str, seconds: float) -> bytes:
    """The end of the plain text that a job links to. It is asked for with no token."""
    with suppress(OSError, ValueError):
        for _ in range(_HOPS):
            if not _may_follow(url, site):
                break
            wanted = {"Accept": "text/plain"}
            reply = http.send(
                "GET", url, wanted, seconds=seconds, limit=FETCHED_BYTES, keep_the_end=True
            )
            if reply.status not in http.REDIRECTS:
                is_text = reply.headers.get("content-type", "text/plain").startswith("text/plain")
                return reply.body if reply.status == 200 and is_text else b""
            url = urljoin(url, reply.headers.get("location", ""))
    return b""


def is_in_reach(address: IpAddress, forge: list[IpAddress]) -> bool:
    """A link leads no further into the person's own network than the forge itself is."""
    if address.is_global:
        return True
    if address.is_loopback:
        return any(each.is_loopback for each in forge)
    is_special = address.is_link_local or address.is_unspecified or address.is_reserved
    return not is_special and any(not each.is_global for each in forge)


def _may_follow(url: str, site: str) -> bool:
    if urlsplit(url).scheme not in ("http", "https"):
        return False
    found = _resolved(url)
    forge = [] if all(each.is_global for each in found) else _resolved(site)
    return all(is_in_reach(each, forge) for each in found)


def _resolved(url: str) -> list[IpAddress]:
    found = socket.getaddrinfo(urlsplit(url).hostname or "", None, type=socket.SOCK_STREAM)
    plain = [ipaddress.ip_address(each[4][0]) for each in found]
    return [getattr(each, "ipv4_mapped", None) or each for each in plain]
