"""A confined War's browser is in the sandbox with her, where her own server is."""

import pytest

from tests.support import browsing, sandboxes
from tests.support.browsing import story

pytestmark = [pytest.mark.harness, pytest.mark.browser, pytest.mark.sandbox]


def test_it_sees_the_sandboxs_loopback_and_goes_out_through_its_proxy(scripted, box):
    browsing.install(box)
    hosts = ["manual.test", "tracker.test", scripted.model.url.removeprefix("http://")]
    sandboxes.enable(box, network="model", hosts=hosts)
    with story.outside(box) as asked:
        story.tell(scripted, box, asked)
