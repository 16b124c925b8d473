import pytest

from tests.support.gate import Yard


@pytest.fixture
def yard(tmp_path):
    return Yard(tmp_path)


@pytest.fixture(scope="module")
def shared_yard(tmp_path_factory):
    """For tests that change nothing in it."""
    return Yard(tmp_path_factory.mktemp("yard"))
