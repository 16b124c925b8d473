from types import SimpleNamespace

from tests.support import sampling


def item(name, *marks, file="stories/harness/test_any.py", **params):
    skips = []
    return SimpleNamespace(
        nodeid=f"{file}::{name}[{params}]",
        path=file,
        callspec=SimpleNamespace(params=params),
        get_closest_marker=lambda mark: mark in marks and SimpleNamespace(args=(3,)),
        add_marker=skips.append,
        skips=skips,
    )


def test_each_case_runs_once_and_only_harnesses_and_forges_are_variants():
    kinds = ("claude", "pi")
    cases = [[item("a", "harness", kind=k, size=size) for k in kinds] for size in (1, 2)]
    whole = [item("b", "harness", file="stories/harness/test_gate.py", kind=k) for k in kinds]
    others = [item("c", "sandbox", kind=k) for k in ("link", "fifo")]
    marked = item("d", "variant")
    sampling.thin([*cases[0], *cases[1], *whole, *others, marked])
    assert [sorted(len(each.skips) for each in case) for case in cases] == [[0, 1], [0, 1]]
    assert not any(each.skips for each in (*whole, *others))
    assert marked.skips


def test_a_table_keeps_each_third_case_and_never_none():
    for size, kept in ((1, 1), (2, 1), (9, 3)):
        for name in "abcdef":
            table = [item(name, "one_in", case=case) for case in range(size)]
            sampling.thin(table)
            assert sum(not each.skips for each in table) == kept


def test_a_third_is_repeated_on_other_versions_and_their_own_tests_always():
    own = [item(number, file="tests/versions/newest.py") for number in range(9)]
    repeated = [item(number, file="tests/store/test_any.py") for number in range(300)]
    sampling.thin([*own, *repeated])
    assert not any(each.skips for each in own)
    assert 80 < sum(not each.skips for each in repeated) < 120
