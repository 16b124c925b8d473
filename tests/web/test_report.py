"""In Chromium: the report, what things cost, and the answers to a Repair Alert."""

import time
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from pdx.store import claims
from pdx.store.supervision import approvals, endings
from tests.support.cli import InProcess
from tests.support.web.browser import button, visit
from tests.support.web.ui import serving

pytestmark = pytest.mark.browser


def broken(recorded, title, reason="The database is down."):
    recorded.add(title=title)
    return recorded.fail(reason=reason)


def test_after_midnight_the_night_and_a_task_cost_all_of_their_runs(box, recorded, page):
    # A zone in which it is now between 01:00 and 02:00.
    box.env["TZ"] = f"NIGHT{datetime.now(UTC).hour - 1:+d}"
    recorded.clock.now = time.time() - 4 * 3600
    task = recorded.add(title="Three tries")
    for usd in (1.0, 2.0, 0.5):
        held = recorded.start("triage")
        recorded.spend(held[0], usd)
        if usd == 0.5:
            recorded.do(claims.complete, *held, {})
        recorded.do(endings.cleanup, held[0], "It exited.")

    with serving(box) as server:
        visit(page, server.url)
        expect(page.locator("#counts dd").last).to_contain_text("$3.50")
        expect(page.locator(f"#row-{task} .cost")).to_have_text("$3.50")
        page.get_by_role("link", name="Three tries", exact=True).click()
        expect(page.locator("#cost")).to_have_text("$3.50 in 3 runs")
        page.get_by_role("link", name="Report").click()
        expect(page.locator("#counts dd").last).to_have_text("$3.50")


def test_a_row_says_its_lamps_in_words_where_there_is_room(recorded, server, page):
    task = recorded.add()
    visit(page, server.url)
    words = page.locator(f"#row-{task} .progress")
    expect(words).to_be_visible()
    expect(words).to_have_text("not started")
    recorded.start("triage")
    expect(words).to_have_text("gated")


def test_the_report_shows_what_the_command_does_and_takes_answers(box, recorded, server, page):
    recorded.clock.advance(-3600)
    failed = broken(recorded, "Add rate limits")
    recorded.add()
    asked = recorded.ask(recorded.start("triage")[0], "npm publish")
    recorded.do(approvals.close, asked, "expired", "Nobody answered in time.")

    visit(page, server.link("/report"))
    expect(page.locator("#failed")).to_contain_text("The database is down.")
    expect(page.locator("#unanswered code")).to_have_text("npm publish")
    printed, twin = InProcess(box).json("pdx", "report", "--json"), server.json("/report.json")
    assert twin.keys() == printed.keys()
    assert all(twin[name] == printed[name] for name in ("failed", "unanswered", "cost"))

    button(page, "Replay").click()
    expect(page.locator("#toast")).to_contain_text("Replayed: ")
    expect(page.locator("#failed")).to_have_count(0)
    assert recorded.task(failed).status == "queued"


def test_one_answer_settles_the_items_that_its_card_stood_for(recorded, server, page):
    failed = [broken(recorded, title) for title in ("One", "Two")]
    for _ in range(2):
        recorded.add()
        recorded.ask(recorded.start("triage")[0], "npm publish")
    visit(page, server.url)
    expect(page.locator(".item")).to_have_count(2)
    expect(page.get_by_text("The others:")).to_have_text("The others: Two failed")

    button(page, "Deny").click()
    button(page, "Dismiss").click()
    expect(page.get_by_text("Nothing waits on you.")).to_be_visible()
    assert [row["status"] for row in recorded.sql("SELECT * FROM approvals")] == ["denied"] * 2
    assert [recorded.task(id).status for id in failed] == ["failed"] * 2


def test_the_alert_of_a_cancelled_task_goes_and_offers_no_replay(box, recorded, server, page):
    failed = broken(recorded, "Add rate limits")
    (alert,) = recorded.alerts()
    visit(page, server.url)
    expect(button(page, "Replay")).to_be_enabled()

    InProcess(box).run("pdx", "task", "cancel", failed, "--reason", "Not wanted.")
    expect(page.get_by_text("Nothing waits on you.")).to_be_visible()
    expect(button(page, "Replay")).to_be_disabled()
    assert server.ask(f"/api/alert/{alert['id']}/replay", {}).status == 400
    visit(page, server.url)
    assert "replay" not in page.locator("main").inner_text().lower()
