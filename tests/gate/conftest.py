import pytest

from tests.support.gate import GateScene


@pytest.fixture
def scene(tmp_path):
    return GateScene(tmp_path)


@pytest.fixture(scope="module")
def shared_scene(tmp_path_factory):
    """For tests that change nothing in it."""
    return GateScene(tmp_path_factory.mktemp("yard"))
