"""The pinned MCP server of Playwright, and pages for it to open."""

import shutil

from tests.support.harness import pinned

INSTALLED = pinned.TOOLS / "browser" / "node_modules" / ".bin"


def install(box):
    """Put it on the box's PATH, as `npm install -g` would."""
    if not shutil.which("chromium"):
        pinned.lacking("chromium is not on PATH. On Debian: apt-get install chromium")
    pinned.use(box, "playwright-mcp", INSTALLED)
    if str(programs := box.root / "programs") not in box.env["PATH"]:
        pinned.use(box, "node", pinned.PINNED)
        box.env["PATH"] = f"{programs}:{box.env['PATH']}"
