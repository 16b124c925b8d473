import pytest

from tests.support.cli import InProcess
from tests.support.store import fresh_store


@pytest.fixture
def cli(box):
    """Commands run in this process, on a box that has an empty store."""
    fresh_store(box.paths.data)
    return InProcess(box)
