import pytest

from tests.support.harness import pinned
from tests.support.harness.model import Model
from tests.support.harness.scripted_box import ScriptedBox


@pytest.fixture(params=pinned.KINDS)
def kind(request):
    return request.param


@pytest.fixture
def scripted(box, kind):
    pinned.require(kind)
    model = Model()
    yield ScriptedBox(box, model, kind)
    box.destroy()
    model.close()
    assert not model.faults, model.faults[0]
