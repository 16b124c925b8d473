import platform

from tests.versions.in_use import PROJECT, land_on_a_remote, off_their_lower_bounds, release


def test_a_change_lands_on_the_first_python_accepted_with_the_lowest_dependencies(box):
    floor = PROJECT.metadata["Requires-Python"].removeprefix(">=")
    assert platform.python_version() == f"{floor}.0"
    assert off_their_lower_bounds() == {}
    assert land_on_a_remote(box)["Python"] == release(floor)
