import pytest

from tests.support.store import StoreDriver


@pytest.fixture
def driver(tmp_path):
    scratch = StoreDriver(tmp_path / "data")
    yield scratch
    scratch.store.close()
