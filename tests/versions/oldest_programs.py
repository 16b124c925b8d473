from pdx.system.requirements import FLOORS
from tests.versions.in_use import land_on_a_remote


def test_a_change_lands_on_exactly_the_floors(box):
    in_use = land_on_a_remote(box)
    assert {name: in_use[name] for name in FLOORS} == FLOORS
