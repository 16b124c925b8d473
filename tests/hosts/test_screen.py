import pytest

from pdx.hosts.tmux.screen import Screen


def screen(picture, shown=True):
    """`^` marks the cursor."""
    before = picture.partition("^")[0].split("\n")
    lines = tuple(picture.replace("^", "").split("\n"))
    return Screen(lines, len(before[-1]), len(before) - 1, shown)


@pytest.mark.parametrize(
    "picture",
    [
        "^",
        "ready\n^",
        "> ^",
        "What next?\n> ^",
        "agent> ^",
        "───\n│ ❯ ^  │\n───\n ? for help",
        "Continue? [y/n] y\n^",
    ],
)
def test_an_empty_prompt_takes_a_line(picture):
    assert screen(picture).is_at_empty_prompt()


@pytest.mark.parametrize(
    "picture",
    [
        "half a thought^",
        "> ^half a thought",
        "> first line\n  ^",
        "> first line\n^",
        "> ^\n  second line",
        "> >^",
        "Delete it? [y/N] ^",
        "Delete it? (yes/no)\n^",
        "Delete it? (y/n)\n> ^",
        "Do you trust this folder?\n\n^",
        "^❯ 1. Yes\n  2. No",
        "❯ 1. Yes\n  2. No\nEnter to confirm · Esc to cancel\n^",
        "Press any key\n^",
        "Password: ^",
    ],
)
def test_a_draft_or_a_dialog_does_not(picture):
    assert not screen(picture).is_at_empty_prompt()


def test_a_hidden_cursor_means_a_menu():
    assert not screen("one\ntwo\n^", shown=False).is_at_empty_prompt()


def test_only_our_own_unsent_line_is_recognised():
    assert screen("> read your\ninbox^").holds_only("read your inbox")
    assert not screen("> please read your inbox^").holds_only("read your inbox")
    assert not screen("> read your inbox\n^").holds_only("read your inbox")
