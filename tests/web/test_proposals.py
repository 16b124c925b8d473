"""In Chromium: a proposal is read as a diff, and one click decides it."""

import pytest
from playwright.sync_api import expect

from tests.support.repos.curating import SKILL, Curating
from tests.support.web.browser import assert_usable, button, visit

pytestmark = pytest.mark.browser

MARKUP = '<img src=x onerror="document.title=1"> <!-- unseen --> **bold**'


@pytest.fixture
def recorded(box):
    return Curating(box)


def test_the_whole_diff_is_shown_as_text_before_it_can_be_approved(recorded, server, page):
    failed = recorded.check("lint failed", title=MARKUP)
    recorded.work()
    recorded.begin()
    text = f"{SKILL}{MARKUP}{' ' * 400}Far to the right.\n" + "More.\n" * 40
    skill, lines = recorded.propose_skill(text, why=MARKUP), recorded.propose("--memory", "A fact.")
    recorded.complete()
    visit(page, server.url)
    first, second = (page.locator(f"#{each['id']}") for each in (skill, lines))

    expect(page.get_by_text("Nothing waits on you.")).to_be_visible()
    expect(first.locator("b")).to_have_text(MARKUP)
    expect(button(first, "Approve")).to_be_hidden()
    first.locator("summary").click()
    diff = first.locator("pre")
    assert diff.text_content() == skill["diff"]
    assert diff.evaluate("e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight")
    assert first.get_by_role("link", name=MARKUP).get_attribute("href").endswith(failed)
    button(first, "Approve").click()
    expect(first).to_contain_text("pdx skill rollback lint-first")
    assert (recorded.paths.skills / "lint-first/SKILL.md").read_text() == text

    page.set_viewport_size({"width": 375, "height": 700})
    visit(page, server.link("/report"))
    second.locator("summary").click()
    assert_usable(page)
    second.get_by_label("Why you reject it").fill(MARKUP)
    button(second, "Reject").click()
    expect(second).to_contain_text(f"Rejected: {MARKUP}")
    assert server.json("/report.json")["proposals"] == []
