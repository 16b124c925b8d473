import pytest

from tests.releases.installed import Installation, released_package


@pytest.fixture(scope="session")
def _released_package(tmp_path_factory):
    return released_package(tmp_path_factory.mktemp("release"))


@pytest.fixture
def release(tmp_path, _released_package):
    """The first release, installed beside today's code."""
    return Installation(tmp_path / "release").install(_released_package)
