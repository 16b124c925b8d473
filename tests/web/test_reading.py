"""In Chromium: nothing is cut without a way to the whole, and no figure misleads."""

import json

import pytest
from playwright.sync_api import expect

from pdx.store import claims
from pdx.store.graph import artifacts
from tests.support.web.browser import button, visit
from tests.support.web.ui import serving

pytestmark = pytest.mark.browser

LOG = "".join(f"test_{n} passed\n" for n in range(20_000)) + "FAILED test_checkout"


def counts(page):
    return page.locator("#counts dd").all_inner_texts()[:4]


SHOWS_ITS_END = """(box) =>
    box.firstChild.getBoundingClientRect().bottom <= box.getBoundingClientRect().bottom + 1"""


def read_all_of(page, part):
    part.get_by_role("link", name="Read all of it").click()
    text = page.locator("#whole").text_content()
    page.go_back()
    return text


def test_a_log_keeps_its_end_and_leads_to_the_whole(recorded, server, page):
    task = recorded.add(body=LOG)
    held = recorded.start("triage", kind="command")
    recorded.do(artifacts.add, *held, "check_output", "The check", LOG)
    recorded.do(claims.fail, *held, LOG[-9000:])
    output = recorded.paths.run_files(held[0]).stdout
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text("The first line\n" + "more\n" * 250 + LOG.replace("\n", " ") + "\n")

    visit(page, server.link(f"/task/{task}"))
    wholes = {"#brief": LOG, "#artifacts": LOG, "#reason": LOG[-9000:]}
    for part, whole in {**wholes, "#transcript": LOG.replace("\n", " ")}.items():
        expect(page.locator(part)).to_contain_text("FAILED test_checkout")
        assert len(page.locator(part).text_content()) < len(whole)
        assert read_all_of(page, page.locator(part)) == whole
    # The failing line is in sight, and the log pushes nothing far down the page.
    assert page.locator("#reason").bounding_box()["height"] < 600
    assert page.locator("#reason .log").evaluate(SHOWS_ITS_END)
    page.get_by_role("link", name="52 earlier steps").click()
    expect(page.locator(".steps pre").first).to_have_text("The first line")


def test_the_output_of_trunks_own_check_is_not_read_as_markdown(recorded, server, page):
    task = recorded.add()
    held = recorded.start("triage", kind="command")
    recorded.do(artifacts.add, *held, "trunk_check_output", "On main", "# ok\n__init__.py")
    visit(page, server.link(f"/task/{task}"))
    assert page.locator("#artifacts .padded").inner_text().strip() == "# ok\n__init__.py"


def test_a_long_question_keeps_its_last_sentence_where_it_is_answered(recorded, server, page):
    question = "Some background. " * 2000 + "Shall I delete the old table?"
    recorded.add("escalate", body=question)
    visit(page, server.url)
    page.get_by_text("Read and reply").click()
    expect(page.locator(".item .prose")).to_contain_text("Shall I delete the old table?")
    assert read_all_of(page, page.locator(".item")) == question


def test_older_artifacts_and_later_items_can_be_reached(recorded, server, page):
    recorded.add()
    held = recorded.start("triage")
    for number in range(31):
        recorded.do(artifacts.add, *held, "note", f"Note {number}", f"Body {number}")
        recorded.add("escalate", title=f"Question {number}")

    visit(page, server.link(f"/task/{held[1]}"))
    page.get_by_text("1 older artifact").click()
    page.get_by_role("link", name="Note 0").click()
    expect(page.locator("#whole")).to_have_text("Body 0")
    visit(page, server.url)
    page.locator("#waiting").get_by_role("link", name="Show more").click()
    expect(page.locator(".item")).to_have_count(31)


def test_a_copied_link_holds_no_token_and_outlives_a_restart(box, recorded, page):
    recorded.clock.advance(-600)
    task = recorded.add(title="Before")
    recorded.clock.advance(300)
    recorded.add(title="After")
    with serving(box) as first:
        visit(page, first.link("/timeline"))
        page.get_by_role("button", name="Previous change").click()
        expect(page.locator(".row")).to_have_count(1)
        copied = page.url
        links = page.locator("a").evaluate_all("(all) => all.map((a) => a.href)")
        assert "at=" in copied
        assert first.token not in json.dumps([copied, links])
        page.goto("about:blank")

    with serving(box) as second:
        # This browser has only the old token so far.
        page.goto(copied)
        expect(page.get_by_text("Open the URL that pdx ui printed")).to_be_visible()
        visit(page.context.new_page(), second.url)
        expect(page.locator(".row")).to_have_id(f"row-{task}")
        expect(page).to_have_url(copied)

        for link in (copied, f"{copied}&token={first.token}"):
            tab = page.context.new_page()
            tab.goto(link)
            expect(tab.locator(".row")).to_have_id(f"row-{task}")


def test_a_link_on_another_site_opens_a_page_only_after_a_click(server, page):
    visit(page, server.url)
    address = page.url
    page.goto(f'data:text/html,<a href="{address}">Go</a>')
    page.get_by_text("Go").click()
    button(page, "Open this page of the control centre").click()
    expect(page.locator("h1")).to_have_text("Overview")


def test_going_back_returns_to_the_same_place(recorded, server, page):
    last = [recorded.add() for _ in range(30)][-1]
    visit(page, server.url)
    page.locator(f"#row-{last} .what a").click()
    expect(page.locator("#brief")).to_be_visible()
    page.go_back()
    expect(page.locator(f"#row-{last}")).to_be_in_viewport()


def test_a_search_narrows_only_the_plan_and_says_so(recorded, server, page):
    for title in ("Apples", "Pears", "Plums"):
        recorded.add(title=title)
    visit(page, server.url)
    page.get_by_label("Search tasks").fill("pears")

    expect(page.locator("#filtered")).to_contain_text("to “pears”: 0 moving, 1 planned")
    assert (counts(page), page.locator(".row").count()) == (["0", "0", "3", "0"], 1)
    page.get_by_role("link", name="Timeline").click()
    expect(page.locator("h1")).to_have_text("Timeline")
    expect(page.locator(".row")).to_have_count(3)


def test_settled_alerts_do_not_push_work_out_of_finished_lately(recorded, server, page):
    recorded.clock.advance(-600)
    recorded.add(title="The work")
    work = recorded.finish()
    for number in range(5):
        recorded.clock.advance(10)
        recorded.add()
        recorded.fail(reason=f"Cause {number}")
    for _ in range(5):
        recorded.clock.advance(10)
        recorded.finish("escalate")

    visit(page, server.link("/", limit=18))
    expect(page.locator(f"#row-{work}")).to_be_visible()
    expect(page.locator(".row")).to_have_count(6)
