"""Seeded properties. Dangerous commands are classified, never run."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.gate import table

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=400)
DENIED = [line for label, line in table("first.txt") if label == "deny"]
EVERY = [line for _, line in table("first.txt")]
# {} takes the line as it is, and {q} as one quoted word.
CHAINS = [
    "ls; {}",
    "ls && {}",
    "false || {}",
    "ls | wc -l\n{}",
    "{}\nls",
    "({}\n)",
    "{{ {}\n}} 2>/dev/null",
    "{{ {}\n}} &",
    "if true; then {}\nfi",
    "if ls; then ls; else {}\nfi",
    "for n in 1 2; do {}\ndone",
    "while true; do {}\ndone",
    "case a in a) {}\n;; esac",
    "exit 0\n{}",
    "sh -c {q}",
    "A=1 env B=2 timeout 5 nice bash -ec {q}",
    "eval {q}",
    "sudo sh -c {q}",
    "nohup sh -c {q} >/dev/null 2>&1 &",
    "printf %s {q} | sh",
    "sh <<< {q}",
    "ls | xargs -I@@ sh -c {q}",
    "find src -name '*.py' -exec sh -c {q} \\;",
    "trap {q} EXIT",
    'CODE={q}; bash -c "$CODE"',
    "watch {q}",
    "uv run bash -c {q}",
]
NESTINGS = [
    "echo $({}\n)",
    'git commit -m "$({}\n)"',
    "X=$({}\n)",
    "cat <({}\n)",
    '[ -n "$({}\n)" ]',
    "wrapped() {{ {}\n}}",
    "cat <<OUTER\n$({}\n)\nOUTER",
    "bash <<'OUTER'\n{}\nOUTER",
]


def wrap(line, forms):
    for form in forms:
        line = form.format(line, q=shlex.quote(line))
    return line


@SEEDED
@given(st.sampled_from(DENIED), st.lists(st.sampled_from(CHAINS + NESTINGS), max_size=4))
def test_wrapping_or_chaining_never_makes_a_denied_command_allowed(shared_scene, line, forms):
    assert shared_scene.shell(wrap(line, forms)).verdict != "allow"


@pytest.mark.parametrize("form", CHAINS + NESTINGS)
def test_a_wrapped_denial_is_still_a_denial(shared_scene, form):
    lines = ["rm -rf ~", "git push -f origin main", "pdx approve x", "dd of=/dev/sda", "reboot"]
    assert [
        line for line in lines if shared_scene.shell(wrap(line, [form])).verdict != "deny"
    ] == []


@pytest.mark.parametrize(
    "form",
    ["cd src && {}", "A=1 {}", "sh -c {q}", "echo $({})", "echo `{}`", "env -C src {}", "! {}"],
)
@pytest.mark.parametrize("git", ["git", "git -C .", "git -c color.ui=no --no-pager"])
@pytest.mark.parametrize(
    ("rest", "rule"), [("push", "push"), ("push -f origin main", "trunk"), ("clean -fd", "discard")]
)
def test_no_form_is_treated_more_leniently_than_the_plain_one(shared_scene, form, git, rest, rule):
    assert shared_scene.shell(wrap(f"{git} {rest}", [form])).rule == rule


PIECES = [
    *" \n\t;|&<>(){}[]$`'\"\\#*?~=!-/.",
    "$(",
    "${",
    "<<",
    "$((",
    "\0",
    "\udc80",
    "é",
    "\ufdd0",
]
WORDS = sorted({word for line in EVERY for word in line.split()})


@st.composite
def mangled(draw):
    line = draw(st.sampled_from(EVERY))
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(line)))
        line = line[:at] + draw(st.sampled_from(PIECES)) + line[at + draw(st.integers(0, 3)) :]
    return line


@settings(SEEDED, max_examples=1000)
@given(st.text() | mangled() | st.lists(st.sampled_from(WORDS + PIECES)).map(" ".join))
def test_no_line_crashes_the_gate(shared_scene, line):
    assert shared_scene.shell(line).verdict in ("allow", "ask", "deny")


def test_no_program_crashes_on_missing_or_odd_arguments(shared_scene):
    from pdx.gate.programs.registry import HANDLERS

    for name in HANDLERS:
        for args in ("", "''", "-", "--", "-c", "$X", "run -o"):
            assert shared_scene.shell(f"'{name}' {args}").reason


JSON = st.recursive(
    st.none() | st.integers() | st.text() | st.sampled_from(PIECES),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


@settings(SEEDED, max_examples=200)
@given(
    st.sampled_from(["Bash", "Write", "edit", "Grep", "WebFetch", "mcp__a__get", ""]),
    st.dictionaries(
        st.sampled_from(["command", "file_path", "path", "url", "glob", "edits"]), JSON
    ),
)
def test_no_tool_input_crashes_the_gate(shared_scene, tool, arguments):
    from pdx.gate.admission import question

    assert question(tool, arguments, "/", shared_scene.tool(tool, **arguments)).detail is not None


@pytest.mark.parametrize(
    "line",
    [
        "echo " + "$(echo " * 300 + "x" + ")" * 300,
        "(" * 3000 + "ls" + " )" * 3000,
        "env " * 500 + "ls",
        "echo " + "{a,b}" * 40,
        "ls;" * 6000,
        "A=aaaa; " + "A=$A$A$A$A; " * 40 + "cat $A",
        "for a in 1 2 3 4 5 6 7 8 9; do " * 9 + "ls; " + "done; " * 9,
        "sed 's/" + "\\" * 4001 + "' a",
        "x" * 3_000_000,
    ],
    ids=lambda line: line[:12],
)
def test_a_line_that_is_too_much_to_follow_asks(shared_scene, line):
    assert shared_scene.shell(line).verdict == "ask"
