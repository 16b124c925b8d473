import os

import pytest

from tests.support.workspace import Bench


@pytest.fixture
def inside(box, monkeypatch):
    """Give this process the box's environment, for code that is called directly."""
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def bench(box, inside):
    made = Bench(box)
    yield made
    made.store.close()
