import codecs

import pytest

from pdx.domain.errors import Invalid
from pdx.system.text import decode, verbatim


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["", "a", "Zażółć\n", "A log with a stray \0 and 🎁\n"])
def test_unicode_is_read_exactly(text, encoding):
    assert decode(text.encode(encoding), "It") == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("Ok\nZażółć".encode("cp1250"), "line 2, byte 0xbf"),
        (codecs.BOM_UTF8 + b"Ok\ncaf\xe9 noir", "line 2, byte 0xe9"),
        ("Ok".encode("utf-16")[:-1], "not UTF-8 or UTF-16"),
        ("Жёстко, but short".encode("utf-16-le"), "lacks its byte order mark"),
    ],
)
def test_anything_else_is_refused_with_its_cause(data, cause):
    with pytest.raises(Invalid, match=cause):
        decode(data, "It")


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_edited_text_is_written_back_as_it_was_encoded(codec, mark):
    read = verbatim(f"{mark}Zażółć\r\n".encode(codec), "It")
    assert read.text == "Zażółć\r\n"
    assert read.encode(read.text + "猫") == f"{mark}Zażółć\r\n猫".encode(codec)
