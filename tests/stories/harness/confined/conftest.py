import pytest

from tests.support.sandboxes.ordinary_user import OrdinaryBox


@pytest.fixture
def box():
    """Root could not tell a wall from a permission, and harnesses treat root differently."""
    theirs = OrdinaryBox()
    yield theirs
    theirs.destroy()
