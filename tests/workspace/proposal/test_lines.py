import pytest

from pdx.workspace.proposal import lines


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("make test", ("make", "test")),
        ("pytest -k 'a or (b)' ./x", ("pytest", "-k", "a or (b)", "./x")),
        ("sh -c 'a && b'", ("sh", "-c", "a && b")),
    ],
)
def test_plain_words_need_no_shell(line, words):
    assert lines.argv(line) == words
    assert lines.argv(lines.line(words)) == words


@pytest.mark.parametrize("line", ["a && b", "CI=1 npm test", 'a "$HOME"', "a *.py", "exit 1"])
def test_anything_more_goes_to_one(line):
    assert lines.argv(line) == ("sh", "-c", line)
