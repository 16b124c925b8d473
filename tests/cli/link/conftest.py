import pytest

from tests.support.harness.links import Links


@pytest.fixture
def links(box):
    box.write_config("supervisor.toml", {"sandbox": {"enabled": True}})
    with Links(box) as made:
        yield made
        # Or a failed test would wait for the calls that it left open.
        box.destroy()
