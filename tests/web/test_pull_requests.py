"""A pull request's link, CI and reviews: in the terminal, in Chromium, and in the past."""

import time

import pytest
from playwright.sync_api import expect

from pdx.domain.times import stamp
from pdx.store.landing import findings, pull_requests
from pdx.views.overview import screen
from pdx.views.overview.source import Source
from tests.support.cli import InProcess
from tests.support.web.browser import assert_usable, visit
from tests.support.web.ui import serving
from tests.workspace.conftest import driver, inside  # noqa: F401

# ruff: noqa: F811
URL = "https://git.example.com/acme/shop/pulls/"


def propose(driver, title, number, url=URL, **facts):
    land = driver.add(title, land=True).land
    scope_id = driver.worktree_of(land).scope_id
    with driver.store.write() as tx:
        where = (scope_id, land.id, number, f"{url}{number}", "pdx/work")
        pull = pull_requests.opened(tx, *where, "a" * 40, True)
        return pull_requests.note(tx, pull.id, **facts)


def test_the_terminal_shows_it_now_and_as_it_was(driver, box):
    pdx = InProcess(box)
    driver.store.clock = lambda: time.time() - 60
    pull = propose(driver, "Round totals", 7, ci="failed")
    driver.store.clock = time.time
    with driver.store.write() as tx:
        pull_requests.note(tx, pull.id, ci="passed", review="approved")
    for command in (["status"], ["report"], ["show", pull.task_id]):
        said = pdx.run("pdx", *command).stdout
        assert pull.url in said
        assert "CI passed, approved" in said
    assert (
        "CI failed, no review yet"
        in pdx.run("pdx", "status", "--at", stamp(time.time() - 30)).stdout
    )


def test_fifty_fit_one_screen_with_the_troubled_first(driver, box):
    for number in range(1, 51):
        propose(driver, f"Change {number}", number, ci="failed" if number == 50 else "passed")
    view = Source(box.paths, driver.store).overview()
    lines = [line.plain for line in screen.draw(view, 80, 24)]
    assert len(lines) <= 24
    at = next(n for n, line in enumerate(lines) if line.startswith("Pull requests (50)"))
    assert "not shown" in lines[at]
    assert "Change 50" in lines[at + 1]


@pytest.mark.browser
def test_the_pages_link_only_to_the_web(driver, box, page):
    good = propose(driver, "Round totals", 7, ci="failed", review="changes_requested")
    odd = propose(driver, "<b>Odd</b>", 8, "javascript:alert(1)//", draft=True)
    with driver.store.write() as tx:
        title = "CI failed on pull request #7"
        findings.add(tx, findings.Finding(good.id, "ci", "ci", title, "a", tx.now, state="waiting"))
    with serving(box) as server:
        visit(page, server.url)
        row = page.locator(f"#pull-{good.task_id}")
        expect(row).to_contain_text("CI failed changes requested")
        expect(row.get_by_role("link", name=good.url)).to_have_attribute("href", good.url)
        expect(page.locator(f"#pull-{odd.task_id}")).to_contain_text(odd.url)
        expect(page.locator("#items")).to_contain_text(f"pdx send-back {good.task_id}")
        assert_usable(page)
        with driver.store.write() as tx:
            pull_requests.note(tx, good.id, ci="passed")
        expect(row).to_contain_text("CI passed")
        assert page.locator("a[href^=javascript]").count() == 0
        page.get_by_role("link", name="Report").click()
        expect(page.locator("#proposed")).to_contain_text("CI passed changes requested")
        assert page.locator("a[href^=javascript]").count() == 0
        page.go_back()
        row.get_by_role("link", name="Round totals").click()
        expect(page.locator("#pull-request")).to_contain_text(f"{good.url} CI passed")
