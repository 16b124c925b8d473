import pytest

from tests.support.store import Bench


@pytest.fixture
def bench(tmp_path):
    scratch = Bench(tmp_path / "data")
    yield scratch
    scratch.store.close()
