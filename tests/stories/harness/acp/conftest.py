import pytest

from tests.support.acp.gemini_box import GeminiBox
from tests.support.harness import pinned
from tests.support.harness.model import Model


@pytest.fixture
def kind():
    return "gemini"


@pytest.fixture
def scripted(box, kind, edition):
    pinned.require(kind, edition)
    model = Model()
    yield GeminiBox(box, model, kind, edition)
    box.destroy()
    model.close()
    assert not model.faults, model.faults[0]
