import os
from pathlib import Path

import pytest

from tests.support.harness import pinned
from tests.support.harness.model import Model
from tests.support.harness.scripted_box import ScriptedBox


@pytest.fixture(params=pinned.KINDS)
def kind(request):
    return request.param


@pytest.fixture
def edition():
    """To try another install, set PDX_TEST_HARNESSES to the folder that holds its programs."""
    return Path(os.environ.get("PDX_TEST_HARNESSES") or pinned.PINNED)


@pytest.fixture
def scripted(box, kind, edition):
    pinned.require(kind, edition)
    model = Model()
    yield ScriptedBox(box, model, kind, edition)
    box.destroy()
    model.close()
    assert not model.faults, model.faults[0]
