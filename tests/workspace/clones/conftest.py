import pytest

from tests.support.repos.clones import Lent


@pytest.fixture
def lent(driver):
    return Lent(driver)
