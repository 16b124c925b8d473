"""Starting Playwright's MCP server, so that it has one folder and one way to the network."""

import json
import os
import subprocess
from pathlib import Path

from pdx.harness.browser.plan import Plan

_FLAGS = (
    *("--headless", "--isolated", "--file-paths=absolute", "--codegen=none"),
    # Its folder is then all that it reads or writes for an agent.
    "--ignore-roots",
    # A page could otherwise add tools of its own.
    "--no-webmcp",
    # Each action would write a snapshot to a file that nobody reads.
    "--snapshot-mode=none",
    # Enough on a busy machine, and under the minute that a harness gives a call.
    *("--timeout-action=30000", "--timeout-navigation=45000"),
)
# What does not go through the proxy goes nowhere, even if a policy of the machine sets another.
_SWITCHES = (
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    # A page that was refused would keep trying.
    "--disable-auto-reload",
    # It describes each form to its maker, by the page's way out. Chromium never uses this port.
    "--autofill-server-url=http://127.0.0.1:1/",
)
# For the browser's own traffic, such as updates. Only pages get the real proxy.
_NOWHERE = "socks5://nowhere.invalid:1"
# The last is the mark by which the box finds what is left of a run.
_FOR_THE_BROWSER = ("PATH", "LANG", "LC_ALL", "TZ", "FONTCONFIG_FILE", "PDX_RUN_MARK")


def start(plan: Plan, proxy: str) -> "subprocess.Popen[bytes]":
    scratch = _own_folder(Path(plan.scratch))
    home, output = (_own_folder(scratch / name) for name in ("home", "files"))
    places = {"TMPDIR": str(scratch), "XDG_CACHE_HOME": str(home / ".cache")}
    passed = {name: os.environ[name] for name in _FOR_THE_BROWSER if name in os.environ}
    launch = {
        "executablePath": plan.browser,
        "chromiumSandbox": not (plan.confined or os.geteuid() == 0),
        "args": _SWITCHES,
        "proxy": {"server": _NOWHERE},
        "env": {**passed, **places, "HOME": str(home)},
    }
    browser = {"browserName": "chromium", "launchOptions": launch}
    settings = scratch / "settings.json"
    settings.write_text(
        json.dumps({"browser": browser | {"contextOptions": {"proxy": {"server": proxy}}}}),
        encoding="utf-8",
    )
    # Each of its settings has a variable, which would outrank the file.
    env = {n: value for n, value in os.environ.items() if not n.startswith(("PLAYWRIGHT_", "PW"))}
    return subprocess.Popen(
        [plan.server, *_FLAGS, f"--config={settings}", f"--output-dir={output}"],
        cwd=output,
        env=env | places,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )


def _own_folder(path: Path) -> Path:
    """It is there already if the harness has started the server again."""
    path.mkdir(0o700, exist_ok=True)
    if path.is_symlink() or path.stat().st_uid != os.geteuid():
        raise OSError(f"{path} is someone else's.")
    return path
