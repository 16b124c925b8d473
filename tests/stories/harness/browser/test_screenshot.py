"""On a real harness, with real Chromium, War looks at her page. The person sees what she saw."""

import pytest

from tests.support import browsing
from tests.support.browsing import story
from tests.support.hosts.nearby import Nearby
from tests.support.web.browser import browser as browser
from tests.support.web.browser import page as page
from tests.support.web.browser import visit
from tests.support.web.ui import serving

pytestmark = [pytest.mark.harness, pytest.mark.browser]

COLOURS = """async (image) => {
  await image.decode();
  const {naturalWidth: width, naturalHeight: height} = image;
  const drawn = new OffscreenCanvas(width, height).getContext("2d");
  drawn.drawImage(image, 0, 0);
  return [0.25, 0.75].map((y) => [...drawn.getImageData(width / 2, height * y, 1, 1).data]);
}"""


@pytest.mark.parametrize(
    "kind", ["claude", *(pytest.param(it, marks=pytest.mark.variant) for it in ("pi", "codex"))]
)
def test_war_attaches_a_screenshot_and_the_tasks_page_shows_it(scripted, box, page):
    browsing.install(box)
    with story.outside(box) as asked:
        task = story.tell(scripted, box, asked)
    with serving(box) as server:
        visit(page, server.link(f"/task/{task}"))
        image = page.get_by_role("img", name="Painted")
        assert image.is_visible()
        assert image.evaluate(COLOURS) == [[*story.ORANGE, 255], [*story.GREEN, 255]]


@pytest.mark.variant
@pytest.mark.parametrize("kind", ["pi"])
def test_on_another_machine(scripted, box):
    with Nearby(box).configure(repos=[str(scripted.repo)]) as far:
        far.install(scripted.model, scripted.kind)
        browsing.install(far)
        with story.outside(far) as asked:
            far.set_env()
            story.tell(scripted, box, asked)
