"""Finding Playwright's MCP server and a browser for it. The box downloads neither."""

import json
import re
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pdx.domain.errors import HarnessError
from pdx.domain.harnesses import dotted

# The relay names its tools, arguments and flags. The tests run this version.
VERSION = (0, 0, 88)
SERVER = "playwright-mcp"
_INSTALL = f"npm install -g @playwright/mcp@{dotted(VERSION)}"
_BROWSERS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


class Lacking(HarnessError):
    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"A role with `browser = true` cannot start. {cause} {fix}")
        self.cause, self.fix = cause, fix


class Programs(NamedTuple):
    server: str
    browser: str


def find(env: Mapping[str, str]) -> Programs:
    def which(name: str) -> str | None:
        found = shutil.which(name, path=env.get("PATH"))
        # A relative entry of PATH would lead into the agent's own directory.
        return found if found and Path(found).is_absolute() else None

    if not (server := which(SERVER)):
        cause = f"Playwright's MCP server, {SERVER}, is not on PATH."
        raise Lacking(cause, f"Install it with: {_INSTALL}")
    if (version := _version(server)) and version < VERSION:
        cause = f"{server} is version {dotted(version)}, and the box needs {dotted(VERSION)}."
        raise Lacking(cause, f"Update it with: {_INSTALL}")
    if not which("node"):
        raise Lacking(f"{SERVER} needs node, which is not on PATH.", "Install Node 20 or later.")
    if not (browser := next(filter(None, map(which, _BROWSERS)), None)):
        on_macos = sys.platform == "darwin"
        install = "brew install --cask google-chrome" if on_macos else "sudo apt install chromium"
        raise Lacking("Neither Chromium nor Chrome is on PATH.", f"Install one, as with: {install}")
    return Programs(server, browser)


def _version(server: str) -> tuple[int, ...]:
    """Empty behind a wrapper. To ask the program would add a second to each launch."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        package = json.loads(Path(server).resolve().with_name("package.json").read_bytes())
        if package["name"] == "@playwright/mcp":
            return tuple(map(int, re.findall(r"\d+", package["version"])[:3]))
    return ()
