from contextlib import ExitStack

import pytest

from tests.support.hosts.nearby import Nearby
from tests.support.hosts.puppets import Puppets


@pytest.fixture
def nearby(box):
    """Makes a host, and names it in config."""
    with ExitStack() as stack:
        yield lambda name="far", **keys: stack.enter_context(Nearby(box, name)).configure(**keys)


@pytest.fixture
def puppets(box):
    return Puppets(box)
