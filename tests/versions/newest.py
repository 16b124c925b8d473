from tests.versions.in_use import land_on_a_remote, off_their_lower_bounds

NEWEST = {"Python": (3, 15), "git": (2, 56), "tmux": (3, 6)}


def test_a_change_lands_on_the_newest_programs_with_the_lowest_dependencies(box):
    assert off_their_lower_bounds() == {}
    in_use = land_on_a_remote(box)
    assert {name: in_use[name] for name in NEWEST} == NEWEST
