from contextlib import closing

import pytest

from tests.support.repos.far import Far


@pytest.fixture
def far(driver, monkeypatch):
    with closing(Far(driver, monkeypatch)) as made:
        yield made
