"""The control centre in Chromium, against a real box of scripted agents."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from pdx.config.load import effective
from pdx.gate.admission import admit
from pdx.store.db import Store
from pdx.store.records import runs
from pdx.system import bundle
from tests.support import fagent
from tests.support.fagent import do, on
from tests.support.recorded_box import RecordedBox, busy
from tests.support.web.browser import assert_usable, visit
from tests.support.web.ui import serving

pytestmark = pytest.mark.browser

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'


def test_a_person_follows_and_steers_a_real_box(box, page):
    go = box.root / "go"
    note = do("artifact", kind="note", title="Findings", body=f"**Bold** {MARKUP}")
    steps = (note, do("say", text="Looked at <it>."), do("wait", path=go))
    agents = fagent.install(box, on("triage", *steps))
    box.open()
    with serving(box) as server:
        visit(page, server.url)
        expect(page.get_by_text("Nothing waits on you.")).to_be_visible()
        task = box.add(MARKUP)
        row = page.locator(f"#row-{task}")
        expect(row).to_have_attribute("data-status", re.compile("claimed|running"))
        expect(row).to_contain_text(MARKUP)

        run_id = agents.wait_for("say")["run_id"]
        config = effective(box.paths)
        store = Store(box.paths.database, lambda: config.rules)
        with store.read() as tx:
            run = runs.get(tx, run_id)
        call = ("Bash", {"command": f"touch {box.home}/x"}, run.cwd, 120)
        with ThreadPoolExecutor() as pool:
            admission = pool.submit(admit, store, config, run, *call)
            expect(page.locator(".approval")).to_contain_text(f"For “{MARKUP}”")
            page.get_by_role("button", name="Approve", exact=True).press("Enter")
            assert admission.result().allowed
        expect(page.get_by_text("Nothing waits on you.")).to_be_visible()

        box.add("Which colour?", "--to", "escalate")
        page.get_by_text("Read and reply").click()
        page.get_by_label("Your reply to Pandora").fill("Green")
        held_at = int(time.time()) + 1
        box.wait(lambda: time.time() > held_at, "the next second")
        go.touch()
        expect(row).to_have_attribute("data-status", "done")
        # The change did not disturb the half-written reply.
        page.keyboard.type(", please.")
        page.get_by_role("button", name="Reply").click()
        sql = "SELECT 1 FROM messages WHERE text LIKE '%Green, please.' AND state = 'read'"
        box.wait(lambda: box.sql(sql), "Pandora to read the reply")
        assert page.evaluate("window.stayed")

        visit(page, server.link("/timeline"))
        page.get_by_label("Replay time").fill(str(held_at))
        expect(row).to_have_attribute("data-status", re.compile("claimed|running"))
        assert f"at={held_at}" in page.url
        page.get_by_label("Replay time").press("End")
        expect(row).to_have_attribute("data-status", "done")

        for path in (f"/chain/{task}", f"/task/{task}"):
            visit(page, server.link(path))
            expect(page.locator("h1")).to_have_text(MARKUP)
            assert page.locator("main img, main script").count() == 0
        expect(page.locator("#artifacts strong")).to_have_text("Bold")
        expect(page.locator("#artifacts")).to_contain_text(MARKUP)
        expect(page.locator("#transcript")).to_contain_text("Looked at <it>.")


def test_a_page_recovers_when_the_server_restarts(box, page):
    fagent.install(box)
    box.open()
    with serving(box) as first:
        visit(page, first.url)
    expect(page.locator("#connection")).to_have_text("Disconnected")
    expect(page.get_by_role("alert")).to_contain_text("has stopped")
    task = box.add("Queued meanwhile")

    with serving(box) as second:
        assert (second.host, second.token != first.token) == (first.host, True)
        expect(page.get_by_role("alert")).to_contain_text("has restarted")
        page.context.new_page().goto(second.url)
        page.bring_to_front()

        expect(page.locator(f"#row-{task}")).to_have_attribute("data-status", "done")
        expect(page.locator("#connection")).to_have_text("Live")
        assert page.evaluate("window.stayed")


@pytest.fixture
def served(box):
    recorded = RecordedBox(box.paths.data, box.home)
    recorded.clock.now = time.time() - 3600
    task = busy(recorded)
    with serving(box) as server:
        yield server, recorded, task


def test_filters_are_in_the_url_and_a_branch_can_be_picked_out(served, page):
    server, recorded, task = served
    visit(page, server.url)
    page.get_by_label("Scope", exact=True).select_option(label="~/api")
    page.get_by_label("Search tasks").fill("rate limits")
    expect(page.locator(".row")).to_have_count(4)
    page.reload()
    expect(page.locator(".row")).to_have_count(4)

    sibling = recorded.add(after=[recorded.task(task).chain_id])
    visit(page, server.link(f"/chain/{task}"))
    page.locator(f"#node-{task}").focus()
    expect(page.locator(".node.aside")).to_have_id(f"node-{sibling}")


def test_history_can_be_stepped_through_by_keyboard(served, page):
    server, recorded, _ = served
    row = page.locator(f"#row-{recorded.add(title='The last change', scope_id='global')}")
    visit(page, server.link("/timeline", q="last change"))
    expect(page.get_by_role("button", name="Next change")).to_be_disabled()
    page.get_by_role("button", name="Previous change").press("Enter")
    expect(row).to_have_count(0)
    slider = page.get_by_label("Replay time")
    assert int(slider.input_value()) < recorded.clock.now
    expect(page.locator("#earlier")).to_be_focused()
    page.get_by_role("button", name="Next change").press("Enter")
    expect(row).to_have_count(1)


def test_the_browser_understands_every_style(page):
    sheets = "".join(bundle.read("web", "static", name) for name in ("style.css", "change.css"))
    styles = re.findall(r"([\w-]+): ([^;{}]+);", sheets)
    assert len(styles) > 100
    assert page.evaluate("(all) => all.filter((each) => !CSS.supports(...each))", styles) == []


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_axe_finds_nothing_serious_and_nothing_overflows(served, page, scheme, width):
    server, _, task = served
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    for path in ("/", f"/chain/{task}", f"/task/{task}", "/timeline", "/report", "/task/nope"):
        visit(page, server.link(path))
        assert_usable(page)
