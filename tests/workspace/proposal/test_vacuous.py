import pytest

from pdx.workspace.proposal import vacuous


@pytest.mark.parametrize("line", ["", "true", "exit 0", "echo 'a && b'", "jest; exit 0"])
def test_a_line_that_tests_nothing(line):
    assert vacuous.tests_nothing(line)


@pytest.mark.parametrize(
    "line", ["echo start && jest", "jest || (echo failed; exit 1)", "truepass"]
)
def test_a_line_that_can_fail(line):
    assert not vacuous.tests_nothing(line)


@pytest.mark.parametrize(
    ("none", "some"),
    [
        ("Ran 0 tests in 0.000s", "Ran 10 tests in 0.1s"),
        ("# tests 0\n# pass 0", "# tests 2\n# pass 2"),
        ("\x1b[34mℹ pass 0\x1b[39m", "ℹ pass 1"),
        ("  0 passing (1ms)", "  10 passing (1ms)"),
        ("No tests found, exiting with code 0", "Tests:       3 passed, 3 total"),
        ("test result: ok. 0 passed; 0 failed", "test result: ok. 4 passed; 0 failed"),
        ("?   \tshop\t[no test files]", "ok  \tshop/cart\t0.01s"),
        ("ok  \tshop\t0.01s [no tests to run]", "ok  \tshop/cart\t(cached)"),
        ("===== 3 skipped in 0.01s =====", "===== 1 passed, 3 skipped in 0.01s ====="),
    ],
)
def test_a_run_is_empty_only_if_no_part_of_it_had_tests(none, some):
    assert vacuous.ran_nothing(none)
    assert not vacuous.ran_nothing(f"{none}\n{some}\n")
