"""The gate's part in a browser: it asks about hosts. `harness/browser/` keeps to the answers."""

import re
from collections.abc import Mapping
from contextlib import suppress

from pdx.domain.errors import Invalid
from pdx.gate.browsing.addresses import NAVIGATE, SERVER, parse
from pdx.gate.call import Call
from pdx.gate.findings import Finding
from pdx.gate.programs.network import check_url

# Harnesses differ in whether they keep the hyphen.
_TOOL = re.compile(rf"mcp__{SERVER.replace('-', '[-_]')}__(\w+)")
NAVIGATING = f"mcp__{SERVER}__{NAVIGATE}"


def is_one(tool: str) -> bool:
    return bool(_TOOL.fullmatch(tool))


def host_of(tool: str, tool_input: Mapping[str, object]) -> str | None:
    """The other machine that it asks for. The relay refuses an address that is not plain."""
    with suppress(Invalid):
        if tool.endswith(f"__{NAVIGATE}"):
            address = parse(tool_input.get("url"))[1]
            return None if address.is_loopback else address.host
    return None


def inspect(call: Call, tool: str, tool_input: Mapping[str, object]) -> None:
    if host := host_of(tool, tool_input):
        call.inquiry.findings.append(Finding("browse", host, host=host, escapes=True))
        check_url(call, f"http://{host}/")
