"""Fixtures that give a test a page of Chromium. A script error on the page fails the test."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.web.ui import chromium

expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(90_000)
        errors = []
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("console", lambda said: "Content Security" in said.text and errors.append(said))
        yield context.new_page()
    assert errors == []


def visit(page, url):
    page.goto(url)
    expect(page.locator("#connection")).to_have_text("Live")
    # A reload would forget this.
    page.evaluate("window.stayed = true")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def assert_usable(page):
    """axe finds nothing serious, and nothing is wider than the window."""
    page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
    serious = [
        (found["id"], [node["html"] for node in found["nodes"][:3]])
        for found in Axe().run(page).response["violations"]
        if found["impact"] in ("serious", "critical")
    ]
    assert serious == [], (page.url, serious)
    width = page.evaluate("document.documentElement.scrollWidth")
    assert width <= page.viewport_size["width"], page.url
