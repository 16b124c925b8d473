import pytest

from tests.support import sandboxes


@pytest.fixture
def confine(driver):
    """Sets these landing settings, with the sandbox on."""

    def configure(sandbox=None, **landing):
        driver.configure(**landing)
        sandboxes.enable(driver.box, **(sandbox or {}))
        driver.reload()

    return configure


@pytest.fixture
def marker(box):
    """A file outside, which only code that is not confined can make."""
    return box.home / "marker"
