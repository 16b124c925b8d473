"""Gemini CLI, whose every call passes the gate, takes a browser as the other harnesses do."""

import pytest

from tests.support import browsing
from tests.support.browsing import story

pytestmark = [pytest.mark.harness, pytest.mark.browser, pytest.mark.variant]


def test_war_attaches_a_screenshot(scripted, box):
    browsing.install(box)
    with story.outside(box) as asked:
        story.tell(scripted, box, asked)
