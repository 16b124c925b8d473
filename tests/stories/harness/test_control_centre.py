"""A person answers real Claude Code from Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.web.browser import browser, button, page, visit  # noqa: F401
from tests.support.web.ui import serving

pytestmark = [pytest.mark.harness, pytest.mark.browser]


@pytest.mark.parametrize("kind", ["claude"])
def test_a_held_call_and_a_question_are_answered_from_the_page(scripted, box, page):  # noqa: F811
    rules = [{"decision": "ask", "command": "touch asked*"}]
    box.write_config("supervisor.toml", {"gate": {"rules": rules}})
    results = []

    @scripted.part
    def war(me):
        for command in ("touch asked1", "touch asked2"):
            results.append((yield from me.sh(command)))
        yield from me.inbox()
        yield from me.enqueue("escalate", "Which colour?")
        yield from me.finish()

    pandora = scripted.open()
    with serving(box) as server:
        visit(page, server.url)
        task = scripted.execute()
        for command, answer in (("touch asked1", "Approve"), ("touch asked2", "Deny")):
            card = page.locator(".approval", has_text=command)
            card.get_by_label("A reason, for the agent").fill(f"{answer}, from the page.")
            assert not (scripted.repo / command.split()[1]).exists()
            button(card, answer).click()

        scripted.wait_for_task(task)
        assert [file.name for file in scripted.repo.glob("asked*")] == ["asked1"]
        (worker,) = scripted.cast("war")
        assert "Approve, from the page." in worker.request.conversation
        assert "Deny, from the page." in results[1]

        page.get_by_text("Read and reply").click()
        page.get_by_label("Your reply to Pandora").fill("Green, please.")
        button(page, "Reply").click()
        expect(page.locator(".replies")).to_contain_text("Pandora has read it.")
        scripted.wait(
            lambda: "Green, please." in pandora.request.conversation, "her model to see it"
        )
