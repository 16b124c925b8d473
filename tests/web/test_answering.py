"""In Chromium: a click answers the card that was read, and each answer leaves a trace."""

import time

import pytest
from playwright.sync_api import expect

from pdx.store import claims
from pdx.store.messaging import messages
from pdx.store.records import runs
from pdx.store.supervision import approvals
from pdx.views.overview import phrases
from tests.support.web.browser import button, visit

pytestmark = pytest.mark.browser


def ask(recorded, command, seconds=600):
    repo = recorded.repo("shop")
    recorded.add("execute", scope_id=repo)
    return recorded.ask(recorded.start("execute", repo)[0], command, seconds)


def card(page, id):
    return page.locator(f".item[data-id={id}]")


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def statuses(recorded):
    return [row["status"] for row in recorded.sql("SELECT status FROM approvals ORDER BY rowid")]


def posts(page):
    """Filled as the click is handled, so a test need not wait to see that nothing was sent."""
    page.evaluate("""() => {
        const real = fetch;
        window.posts = [];
        window.fetch = (url, how) => (how?.method && posts.push(url), real(url, how));
    }""")
    return lambda: len(page.evaluate("posts"))


@pytest.mark.parametrize("outcome", ["Denied in the browser", "Denied, because nobody answered"])
def test_the_next_call_does_not_slide_under_the_pointer(recorded, server, page, outcome):
    first, second = ask(recorded, "git push origin docs"), ask(recorded, "npm publish")
    other_tab = page.context.new_page()
    visit(other_tab, server.url)
    visit(page, server.url)
    sent, aim = posts(page), centre(button(card(page, first), "Approve"))
    place = card(page, second).bounding_box()
    page.mouse.move(*aim)

    if "browser" in outcome:
        button(card(other_tab, first), "Deny").click()
    else:
        recorded.do(approvals.close, first, "expired", "Nobody answered in time.")
    expect(card(page, first).locator(".outcome")).to_have_text(outcome)
    page.mouse.click(*aim)

    assert (sent(), card(page, second).bounding_box()) == (0, place)
    button(card(page, second), "Approve").click()
    expect(page.locator("#toast")).to_have_text("Approved: npm publish")
    expect(card(other_tab, second).locator(".outcome")).to_have_text("Approved in the browser")
    assert statuses(recorded)[1] == "approved" != statuses(recorded)[0]


def test_a_slow_double_click_approves_one_call(recorded, server, page):
    first, _ = ask(recorded, "git push origin docs"), ask(recorded, "npm publish")
    visit(page, server.url)
    sent, aim = posts(page), centre(button(card(page, first), "Approve"))

    page.mouse.click(*aim)
    expect(page.locator("#counts dd").first).to_have_text("1")
    page.mouse.click(*aim)

    assert (sent(), statuses(recorded)) == (1, ["approved", "pending"])
    expect(page.locator("#toast")).to_have_text("Approved: git push origin docs")


def test_a_button_that_is_pushed_under_the_pointer_takes_no_click(recorded, server, page):
    recorded.clock.advance(-60)
    read = ask(recorded, "git push origin docs")
    page.clock.install()
    visit(page, server.url)
    sent, aim = posts(page), centre(button(card(page, read), "Approve"))
    page.mouse.move(*aim)

    # Asked earlier by the clock, so it is listed first.
    recorded.clock.advance(-60)
    unread = button(card(page, ask(recorded, "npm publish")), "Approve")
    expect(unread).to_be_disabled()
    assert centre(unread) == pytest.approx(aim, abs=2)
    page.clock.run_for(10_000)
    page.mouse.click(*aim)

    expect(page.locator("#toast")).to_contain_text("nothing was sent")
    assert sent() == 0
    page.mouse.move(0, 0)
    unread.click()
    expect(page.locator("#toast")).to_have_text("Approved: npm publish")


def test_a_card_that_is_gone_leaves_once_the_pointer_has(recorded, server, page):
    first = ask(recorded, "npm publish")
    page.clock.install()
    visit(page, server.url)
    button(page, "Deny").click()
    expect(button(page, "Deny")).to_be_disabled()
    page.clock.fast_forward(120_000)
    expect(page.locator(f"#row-{recorded.add()}")).to_be_visible()
    expect(card(page, first)).to_have_count(1)

    page.mouse.move(0, 0)
    recorded.add()
    expect(card(page, first)).to_have_count(0)


def test_a_reason_typed_with_approve_reaches_the_agent(recorded, server, page):
    asked = recorded.do(approvals.get, ask(recorded, "npm publish"))
    visit(page, server.url)
    page.get_by_label("A reason, for the agent").fill("Tag it as beta.")
    button(page, "Approve").click()

    page.get_by_text("Earlier calls").click()
    expect(page.locator("#answered")).to_contain_text("Tag it as beta.")
    (heard,) = recorded.do(messages.read, recorded.do(runs.get, asked.run_id))
    assert heard.text == "I approved 'npm publish', and add:\n\nTag it as beta."


def test_a_call_shows_its_deadline_and_stays_on_the_page_after_it(recorded, server, page):
    waits = recorded.do(approvals.get, ask(recorded, "git push", 7500)).as_json()
    recorded.clock.advance(-3600)
    ask(recorded, "npm publish")
    visit(page, server.url)

    deadline = phrases.clock(waits["expires_at"], waits["requested_at"])
    expect(page.locator(".deadline")).to_have_text(
        f"Unless you answer, it is denied at {deadline}, in 2h."
    )
    expect(page.locator("#lapsed")).to_contain_text("Denied, because nobody answered")
    expect(page.locator("#lapsed code")).to_have_text("npm publish")


def test_a_reply_is_shown_on_its_question_and_stored_once(recorded, server, page):
    recorded.clock.now = time.time() - 60
    question = recorded.add("escalate", title="Which colour?")
    visit(page, server.url)

    def lose_the_response(route):
        route.fetch()
        route.abort()

    page.route("**/reply?*", lose_the_response, times=1)
    page.get_by_text("Read and reply").click()
    page.get_by_label("Your reply to Pandora").fill("Green")
    button(page, "Reply").click()
    expect(page.locator("#toast")).to_contain_text("may not have been sent")
    button(page, "Reply").click()
    expect(page.locator("#toast")).to_have_text("Sent to Pandora, about: Which colour?")
    expect(page.locator(".replies .said")).to_have_text(["Green"])
    expect(page.locator(".replies")).to_contain_text("has not read it yet")

    # The same word, typed again, is another reply.
    page.get_by_label("Your reply to Pandora").fill("Green")
    button(page, "Reply").click()
    expect(page.locator(".replies .said")).to_have_text(["Green", "Green"])
    held = recorded.start("escalate")
    assert len(recorded.do(messages.read, recorded.do(runs.get, held[0]))) == 2
    recorded.do(claims.complete, *held, {})
    visit(page, server.link(f"/task/{question}"))
    expect(page.get_by_text("Pandora has read it.")).to_have_count(2)


def test_on_a_phone_approve_is_large_and_apart_from_deny(recorded, server, page):
    ask(recorded, "npm publish")
    page.set_viewport_size({"width": 360, "height": 740})
    visit(page, server.url)
    approve, deny = (button(page, name).bounding_box() for name in ("Approve", "Deny"))
    assert min(approve["height"], approve["width"], deny["height"], deny["width"]) >= 44
    assert deny["x"] - approve["x"] - approve["width"] >= 20
