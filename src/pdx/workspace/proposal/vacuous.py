"""Telling a check that would pass any change, by its text or by what it printed."""

import re

_SAID = re.compile(r"""'[^']*'|"[^"]*\"""")
_ONLY_TALKS = re.compile(r"\s*((echo|printf|exit|true|false|:)(\s.*)?)?")
_FORGIVES = re.compile(r"(\|\||;)\s*(true|:|exit 0|echo\b[^;&|]*)\s*$")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# What each runner prints when it passes with no tests, and what it prints when it had some.
_REPORTS = (
    (r"^Ran 0 tests", r"^Ran [1-9]"),
    (r"^(#|ℹ) pass 0$", r"^(#|ℹ) pass [1-9]"),
    (r"^\s*0 passing", r"^\s*[1-9]\d* passing"),
    (r"^No test(s| files) found", r"^\s*Tests:? .*[1-9]\d* passed"),
    (r"^test result: ok\. 0 passed", r"^test result: ok\. [1-9]"),
    (r"\[no test(s to run| files)\]$", r"^ok\s(?!.*no tests to run)"),
    (r"^(=+ )?\d+ skipped.* in [\d.]+s", r"\d+ passed.* in [\d.]+s"),
)


def tests_nothing(line: str) -> bool:
    """Such as npm's placeholder, or `pytest || true`."""
    line = _SAID.sub("''", line)
    parts = re.split(r"&&|\|\||;|\n", line)
    return bool(_FORGIVES.search(line)) or all(map(_ONLY_TALKS.fullmatch, parts))


def ran_nothing(output: str) -> bool:
    """Whether a runner said that it had no tests, and none said that it had some."""
    output = _COLOUR.sub("", output)
    none, some = ("|".join(patterns) for patterns in zip(*_REPORTS, strict=True))
    return bool(re.search(none, output, re.M)) and not re.search(some, output, re.M)
