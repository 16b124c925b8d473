import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdx.config.sections.limits import Limits
from pdx.domain.errors import IpcError
from pdx.intake.socket_server import Framer

EVENT = {"title": 'Café 修复 "}{" \\', "body": "one\ntwo 🙂", "extra": [{"a": "]"}]}
values = st.recursive(
    st.text() | st.integers() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
)


def feed(data, size=None, **limits):
    """The object, from a sender that never closes its side."""
    framer, size = Framer(Limits(**limits)), size or len(data)
    for start in range(0, len(data), size):
        if (found := framer.feed(data[start : start + size])) is not None:
            return found
    return framer.feed(b"")


@pytest.mark.parametrize("size", [1, 3, None])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_any_encoding_layout_and_split_gives_the_same_event(encoding, size):
    pretty = json.dumps(EVENT, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    assert feed(f"\r\n{pretty}\r\n".encode(encoding), size) == EVENT


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.text(), values, min_size=1, max_size=3), st.integers(1, 9))
def test_an_object_is_found_exactly_at_its_last_byte(event, size):
    data, framer = json.dumps(event).encode(), Framer(Limits())
    pieces = [data[start : start + size] for start in range(0, len(data), size)]
    assert [framer.feed(piece) for piece in pieces] == [None] * (len(pieces) - 1) + [event]


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (b" \n", "Nothing was sent"),
        (b"hello", "one JSON object"),
        (b"[1, 2]", "one JSON object"),
        (b'{"title": "a"}\n{"title": "b"}\n', "second object"),
        (b'{"title": }', "not valid JSON"),
        (b'{"title": "cut', "not valid JSON"),
        (b'{"title": "caf\xe9"}', "not UTF-8"),
        (b'{"a":' + b"[" * 64, "limits.intake_depth"),
    ],
)
def test_bad_input_is_named(data, says):
    with pytest.raises(IpcError, match=says):
        feed(data)


def test_the_size_limit_is_exact_and_needs_no_end():
    data = b'{"a": "' + b"x" * 91 + b'"}'
    assert feed(data + b"\n", intake_bytes=100) == {"a": "x" * 91}
    with pytest.raises(IpcError, match=r"limits\.intake_bytes"):
        feed(data, intake_bytes=99)
    with pytest.raises(IpcError, match=r"limits\.intake_bytes"):
        Framer(Limits(intake_bytes=50)).feed(data[:60])
