"""In Chromium: suggestions are offered, and one click decides each."""

import pytest
from playwright.sync_api import expect

from pdx.store import suggestions
from pdx.store.records import runs
from pdx.store.reports import background
from tests.support.web.browser import assert_usable, button, visit

pytestmark = pytest.mark.browser

MARKUP = '<img src=x onerror="document.title=1"> **bold** [link](http://localhost/)'


def suggest(recorded, title, body=""):
    run = recorded.do(runs.get, recorded.run("war", recorded.repo("shop")))
    return recorded.do(suggestions.suggest, run, title, body, 3)[0]["id"]


def test_one_click_accepts_or_dismisses_and_nothing_waits(recorded, server, page):
    oldest = suggest(recorded, "The oldest")
    unwanted, later = suggest(recorded, "x" * 300), suggest(recorded, "A later one")
    wanted = suggest(recorded, MARKUP, MARKUP)
    suggest(recorded, MARKUP)
    visit(page, server.url)
    first, last = page.locator(f"#{wanted}"), page.locator(f"#{unwanted}")

    expect(page.get_by_text("Nothing waits on you.")).to_be_visible()
    expect(page.locator("#suggestions")).to_contain_text("1 more: see the report")
    expect(first).to_contain_text("seen by 2 runs")
    first.get_by_text("What War wrote").click()
    expect(first.locator("pre")).to_have_text(MARKUP)
    expect(first.locator("b")).to_have_text(MARKUP)
    assert page.title() == "Overview · Pandora's Box"

    below = page.locator(f"#{later}").bounding_box()
    button(first, "Accept").dblclick()
    expect(first).to_contain_text("Accepted")
    assert page.locator(f"#{later}").bounding_box() == below
    again = server.json(f"/api/suggestion/{wanted}/accept", {})["suggestion"]
    [task] = recorded.sql("SELECT id FROM tasks")
    assert task["id"] == again["accepted_task_id"]
    expect(page.locator(f"#row-{task['id']}")).to_contain_text("triage")
    sender = recorded.do(background.sender, recorded.task(task["id"]))
    assert sender == "war, in a suggestion that the person accepted"

    page.set_viewport_size({"width": 375, "height": 700})
    page.emulate_media(color_scheme="dark")
    visit(page, server.link("/report"))
    assert_usable(page)
    button(last, "Dismiss").press("Enter")
    expect(last).to_have_attribute("data-status", "dismissed")
    assert [each["id"] for each in server.json("/report.json")["suggestions"]] == [later, oldest]
