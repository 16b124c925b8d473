"""Finding Playwright's MCP server and a browser for it. The box downloads neither."""

import json
import re
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pdx.domain.errors import HarnessError, ProcessError
from pdx.domain.harnesses import dotted
from pdx.system import commands

# The relay names its tools, arguments and flags. The tests run this version.
VERSION = (0, 0, 88)
SERVER = "playwright-mcp"
# On an older one, such as Debian 12's, the server exits and the harness goes on without it.
_NODE = 20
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
    get_node = f"Install Node {_NODE} or later, and put it first on PATH."
    if not (node := which("node")):
        raise Lacking(f"{SERVER} needs node, which is not on PATH.", get_node)
    if (major := _node_version(node, env)) and major < _NODE:
        raise Lacking(f"{node} is version {major}, which is too old for {SERVER}.", get_node)
    if not (browser := next(filter(None, map(which, _BROWSERS)), None)):
        on_macos = sys.platform == "darwin"
        install = "brew install --cask google-chrome" if on_macos else "sudo apt install chromium"
        raise Lacking("Neither Chromium nor Chrome is on PATH.", f"Install one, as with: {install}")
    return Programs(server, browser)


def _node_version(node: str, env: Mapping[str, str]) -> int | None:
    with suppress(ProcessError):
        said = commands.run([node, "--version"], timeout=5, env=env).stdout
        if found := re.match(r"v(\d+)\.", said):
            return int(found[1])
    return None


def _version(server: str) -> tuple[int, ...]:
    """Empty behind a wrapper. To ask the program would add a second to each launch."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        package = json.loads(Path(server).resolve().with_name("package.json").read_bytes())
        if package["name"] == "@playwright/mcp":
            return tuple(map(int, re.findall(r"\d+", package["version"])[:3]))
    return ()
