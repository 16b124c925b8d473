import pytest

from tests.support.box import Box


@pytest.fixture
def box(tmp_path):
    scratch = Box(tmp_path)
    yield scratch
    scratch.destroy()
