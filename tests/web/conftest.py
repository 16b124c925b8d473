import time

import pytest

from tests.support.recorded_box import RecordedBox
from tests.support.web.browser import browser, page  # noqa: F401
from tests.support.web.ui import serving


@pytest.fixture
def recorded(box):
    """Its clock stands at the start of the test."""
    made = RecordedBox(box.paths.data, box.home)
    made.clock.now = time.time()
    return made


@pytest.fixture
def server(box, recorded):
    with serving(box) as running:
        yield running
