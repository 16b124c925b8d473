import pytest

from tests.support import harnesses
from tests.support.model import Model
from tests.support.stage import Stage


@pytest.fixture(params=harnesses.KINDS)
def kind(request):
    return request.param


@pytest.fixture
def stage(box, kind):
    harnesses.require(kind)
    model = Model()
    yield Stage(box, model, kind)
    box.destroy()
    model.close()
    assert not model.faults, model.faults[0]
