import pytest

from pdx.store.suggestions.repeats import are_alike, words

# Model-labelled.
SAME = [
    ("The login test is flaky", "  the LOGIN   test is flaky!! "),
    ("The login test is flaky", "Fix: flaky login tests"),
    ("The login test in checkout is flaky", "Flaky login test in checkout"),
    ("Typo in the README", "README has a typo"),
    ("There is a typo in the README", "README typo"),
    ("`parse_date()` doesn't keep the zone", "parse_date does not keep the zone."),
    ("cart.py: the total is wrong (twice)", "`cart.py` - total wrong, twice"),
    ("Can\u2019t log in", "cannot login"),
    ("The time-out is too short", "Timeouts are too short"),
    ("Rounding of totals is wrong", "rounding of total wrong"),
    ("Größe ist falsch", "GRÖSSE ist falsch"),
    ("登录测试不稳定。", "登录 测试 不稳定"),
    ("???", "???"),
]
DIFFERENT = [
    ("The login test is flaky", "The logout test is flaky"),
    ("USD to EUR is wrong", "EUR to USD is wrong"),
    ("The parser calls the lexer twice", "The lexer calls the parser twice"),
    ("A list in a dict is lost", "A dict in a list is lost"),
    ("The cache is cleared", "The cache isn't cleared"),
    ("get_user leaks", "get_users leaks"),
    ("getUser leaks", "getUsers leaks"),
    ("`user` has no index", "`users` has no index"),
    ("Crash on http", "Crash on https"),
    ("Crash on Python 3.1", "Crash on Python 31"),
    ("Crash on -1", "Crash on 1"),
    ("Typo in cart.py", "Typo in cart.js"),
    ("total uses <", "total uses <="),
    ("total uses !=", "total uses ="),
    ("The C# client hangs", "The C++ client hangs"),
    ("_load leaks", "load leaks"),
    ("cart/test.py fails", "cart_test.py fails"),
    ("GET /users/ is 404", "GET /users is 404"),
    (".env is ignored", "env is ignored"),
    ("parse fails on {}", "parse fails on []"),
    ("Split on ',' fails", "Split on ';' fails"),
    ("Rounds 1.5 down", "Rounds 1,5 down"),
    ("`do` is not parsed", "`has` is not parsed"),
    ("Plan A fails", "Plan B fails"),
    ("काम गलत", "कीमा गलत"),
    ("???", "!!!"),
]


@pytest.mark.parametrize(("pairs", "verdict"), [(SAME, True), (DIFFERENT, False)])
def test_a_rewording_is_a_repeat_and_another_bug_is_not(pairs, verdict):
    both_ways = [*pairs, *(pair[::-1] for pair in pairs)]
    assert [pair for pair in both_ways if are_alike(*map(words, pair)) != verdict] == []
