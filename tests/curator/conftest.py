import pytest

from tests.support.repos.curating import Curating


@pytest.fixture
def scene(box):
    return Curating(box)
