"""Remakes the README's pictures from the demo: `make screenshots`.

With `--every-page DIR` it also saves each page in light, in dark and at phone width, to look at.
"""

import argparse
import io
import json
import os
from pathlib import Path
from types import SimpleNamespace

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from pdx.cli.demo import scratch, walkthrough
from pdx.cli.demo.display import Display
from pdx.config.load import effective
from pdx.gate.admission import question
from pdx.gate.dry_run import check_argv
from pdx.store.db import Store
from pdx.store.records import runs
from pdx.store.supervision import approvals, launches
from pdx.views.overview import screen
from pdx.views.overview.source import Source
from tests.support.fagent import do, on
from tests.support.waiting import wait_until
from tests.support.web.ui import chromium, serving

IMAGES = Path(__file__).parent.parent / "docs" / "images"
_MORE_WORK = {
    "api": ["Add rate limits", "Page the order list", "Upgrade the database driver"],
    "docs-site": ["Write the checkout guide", "Fix the broken links", "Add a search box"],
    "shop": ["Save carts for 30 days", "Send order emails", "Cache the price list"],
}
_HELD = {
    "README.md": "# Shop\n\nA scratch repo for the demo. Orders of $50 or more ship free.\n",
    "shipping/rates.py": """FREE_FROM = 5000


def shipping(cents: int, country: str = "GB") -> int:
    # Orders from abroad always pay.
    if country == "GB" and cents >= FREE_FROM:
        return 0
    return 399 if country == "GB" else 1250
""",
}
_ANSI = ["1b1a24", "fb9096", "62d194", "f2bb5c", "72b7fb", "b5a1fa", "6fd3e0", "ebe9f4"]
_COLOURS = [tuple(bytes.fromhex(colour)) for colour in _ANSI]
_WINDOW = """<body style="margin:0"><pre style="display:inline-block;margin:0;padding:20px 24px;
border-radius:12px;background:{background};color:{foreground};
font:14px/17px 'DejaVu Sans Mono',Menlo,monospace">{code}</pre></body>"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every-page", type=Path, metavar="DIR")
    folder = parser.parse_args().every_page
    IMAGES.mkdir(exist_ok=True)
    with scratch.opened() as box:
        done = walkthrough.play(box, Display(Console(quiet=True)), 0)
        source = Source(box.paths, Store(box.paths.database, lambda: effective(box.paths).rules))
        held = hold_a_change(box, source)
        keep_busy(box, source)
        env = {**box.env, "PATH": f"{box.paths.bin}:{box.env['PATH']}"}
        with serving(SimpleNamespace(env=env, root=box.root)) as server, chromium() as browser:
            page = browser.new_page(device_scale_factor=2)
            page.set_content(status_as_html(box, source))
            page.locator("pre").screenshot(path=IMAGES / "status.png", omit_background=True)
            shoot(browser, server.url, IMAGES / "overview.png", 1200, "light", height=1080)
            change = server.link(f"/change/{held}")
            shoot(browser, change, IMAGES / "change.png", 1200, "dark")
            if folder:
                landed = next(task["id"] for task in done if task["capability"] == "land")
                every_page(browser, server, landed, held, folder)
    print(f"Wrote status.png, overview.png and change.png in {IMAGES}")


def hold_a_change(box, source):
    writes = [do("write", path=path, text=text) for path, text in _HELD.items()]
    script = {"handlers": [on("execute", *writes, do("commit"))]}
    (box.root / "script.json").write_text(json.dumps(script))
    place = ("--to", "execute", "--in", str(box.repo))
    added = json.loads(box.pdx("add", "Charge for shipping", *place, "--hold", "--json"))
    wait_until(lambda: any(item["kind"] == "held" for item in source.overview()["waiting"]))
    return added["land"]["id"]


def keep_busy(box, source):
    """The demo ends with all done. This gives its box more to do, caught in mid-flight."""
    handlers = [
        on("execute", do("fail", reason="The test database is not running."), title="rate limits"),
        on("execute", do("hang")),
    ]
    (box.root / "script.json").write_text(json.dumps({"handlers": handlers}))
    for name in _MORE_WORK.keys() - {box.repo.name}:
        box.git("clone", "--quiet", ".", str(box.root / name))
    for turn in range(3):
        for name, titles in _MORE_WORK.items():
            place = ("--in", str(box.root / name), "--json")
            added = box.pdx("add", titles[turn], "--to", "execute", "--land", *place)
            after = ("--after", json.loads(added)["task"]["id"])
            box.pdx("add", f"Review: {titles[turn]}", "--to", "review", *after, *place)
    box.pdx("add", "Should discount codes apply to sale items?", "--to", "escalate")
    wait_until(lambda: len((view := source.overview())["moving"]) == 4 and view["waiting"][2:])

    # A scripted agent has no hooks, so its question is put to the gate here.
    argv, run_id = ["npm", "publish"], source.overview()["moving"][0]["run"]["id"]
    with source.store.write() as tx:
        run = runs.get(tx, run_id)
        verdict = check_argv(source.config, run.agent, argv, run.cwd)
        ask = question("Bash", {"command": " ".join(argv)}, run.cwd, verdict)
        approvals.request(tx, run, ask, 600)
        launches.report(tx, run.id, "waiting")


def status_as_html(box, source):
    # So that the scratch directory is shown as ~.
    home, os.environ["HOME"] = os.environ["HOME"], str(box.root)
    lines = screen.draw(source.overview(), 80, 30)
    os.environ["HOME"] = home
    assert not any(str(box.root) in line.plain for line in lines)
    console = Console(record=True, width=80, file=io.StringIO())
    console.print(Text("\n").join([Text("$ pdx status", "dim"), *lines]))
    theme = TerminalTheme(_COLOURS[0], _COLOURS[-1], _COLOURS)
    return console.export_html(theme=theme, code_format=_WINDOW, inline_styles=True)


def shoot(browser, url, file, width, scheme, height=None):
    size = {"width": width, "height": height or 800}
    with browser.new_page(viewport=size, color_scheme=scheme) as page:
        page.goto(url)
        page.wait_for_selector("#connection[data-state=live]")
        page.screenshot(path=file, full_page=height is None)


def every_page(browser, server, task, held, folder):
    paths = {"overview": "/", "report": "/report", "timeline": "/timeline"}
    paths |= {"chain": f"/chain/{task}", "task": f"/task/{task}"}
    paths |= {"change": f"/change/{held}", "whole": f"/whole/brief/{task}"}
    looks = {"light": (1280, "light"), "dark": (1280, "dark"), "phone": (390, "dark")}
    for name, path in paths.items():
        for look, (width, scheme) in looks.items():
            shoot(browser, server.link(path), folder / f"{name}-{look}.png", width, scheme)


if __name__ == "__main__":
    main()
