"""One spelling for each host, so that the gate and the browser's proxy mean the same by it."""

import ipaddress
import re
from contextlib import suppress
from typing import NamedTuple

from pdx.domain.errors import Invalid

# The MCP server of a role with `browser = true`, and the one tool of it that takes an address.
SERVER = "pdx-browser"
NAVIGATE = "browser_navigate"
BLANK = "about:blank"

# Narrower than what a browser takes, which is how the two cannot read one differently.
_URL = re.compile(
    r"(?P<scheme>https?://)?(?(scheme)(?:[\w.~%:-]+@)?)(?P<name>[\w.-]{1,253}|\[[0-9a-f:.]+\])"
    r"(?::(?P<port>\d{1,5}))?(?:[/?#][^\0-\x1f]*)?",
    re.ASCII | re.IGNORECASE,
)
# A browser takes such a name for an IPv4 address, in octal or hex or with parts left out.
_NUMERIC = re.compile(r"(.*\.)?(\d+|0x[0-9a-f]*)")
_WEB_PORTS = (80, 443)


class Address(NamedTuple):
    name: str
    port: int

    @classmethod
    def of(cls, name: str, port: int) -> "Address":
        name = name.lower().strip("[]").rstrip(".")
        with suppress(ValueError):
            number = ipaddress.ip_address(name)
            return cls(str(getattr(number, "ipv4_mapped", None) or number), port)
        if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", name, re.ASCII) or _NUMERIC.fullmatch(name):
            raise Invalid(
                f"{name[:80]!r} is no plain host. Give its name, or four decimal numbers."
            )
        return cls(name, port)

    @property
    def is_localhost(self) -> bool:
        return self.name.rpartition(".")[2] == "localhost"

    @property
    def is_loopback(self) -> bool:
        with suppress(ValueError):
            number = ipaddress.ip_address(self.name)
            return number.is_loopback or number.is_unspecified
        return self.is_localhost

    @property
    def host(self) -> str:
        """What a person approves. A site is one host over http and https."""
        name = f"[{self.name}]" if ":" in self.name else self.name
        return name if self.port in _WEB_PORTS else f"{name}:{self.port}"


def parse(url: object) -> tuple[str, Address]:
    """The URL with its scheme, and where it leads."""
    parts = _URL.fullmatch(url.strip()) if isinstance(url, str) else None
    if not parts or int(parts["port"] or 0) > 65535:
        raise Invalid(
            f"The browser opens only http and https addresses with a host in ASCII, not "
            f"{str(url)[:200]!r}. To look at a file, serve its folder on 127.0.0.1."
        )
    address = Address.of(parts["name"], int(parts["port"] or 80))
    usual = "http://" if address.is_loopback else "https://"
    return parts[0] if parts["scheme"] else usual + parts[0], address
