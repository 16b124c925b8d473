import pytest

from pdx.hosts.zellij import layout, screen


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("one\r\none\r\n\x1b[31mred\x1b[0m\x07\r\n", "one\none\nred"),
        ("\x1b]0;a title\x07No\x1b[1Csuch\x1b[9Gmodel\x1b[?25h\x1b(B", "No such model"),
        ("top\r\nwait\r\n\x1b[2A\x1b[2Ktop\r\ndone\x1b", "wait\ntop\ndone"),
    ],
)
def test_a_screen_reads_as_lines(written, expected):
    assert screen.readable(written) == expected


@pytest.mark.parametrize("room", [layout.SHORTEST_NAME, 33, 200])
def test_every_name_fits_and_differs(room):
    names = list(layout.names(f"pdx--greed__{'x' * 80}--0123abcd", room))
    assert len(set(names)) == len(names) > 20
    assert all(len(name) <= min(room, 48) and "--0123abcd" in name for name in names)
