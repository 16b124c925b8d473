"""The one place where bytes from people become text."""

import codecs
from pathlib import Path
from typing import BinaryIO

from pdx.domain.errors import Invalid

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(data: bytes) -> str:
    for mark, name in _MARKS:
        if data.startswith(mark):
            return name
    # UTF-16 with no mark gives itself away by a NUL in every other byte of its ASCII.
    even, odd = data[:4096:2].count(0), data[1:4096:2].count(0)
    if max(even, odd) * 8 > len(data[:4096]) and min(even, odd) * 4 < max(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"


def decode(data: bytes, what: str) -> str:
    """Decode as an editor would, with every line ending as a newline."""
    encoding = encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Invalid(
            f"{what} is not UTF-8 or UTF-16 text (line {line}, byte 0x{data[error.start]:02x}). "
            "Save it as UTF-8."
        ) from None
    text = text.replace("\r\n", "\n")
    # A lone CR among newlines is content, such as a progress bar in a pasted log.
    return text if "\n" in text else text.replace("\r", "\n")


def decode_anyhow(data: bytes) -> str:
    """For text that must never be refused: a line that is not Unicode gets the best guess."""
    if (encoding := encoding_of(data)) not in ("utf-8", "utf-8-sig"):
        return data.decode(encoding, "replace")
    lines = data.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
    legacy = [line for line in lines if line.decode(errors="ignore").encode() != line]
    guess = dict.fromkeys(legacy, _legacy_encoding(b"".join(legacy)))
    return "".join(line.decode(guess.get(line, "utf-8"), "replace") for line in lines)


def _legacy_encoding(data: bytes) -> str:
    # A few accents among ASCII are Western, and too little for a detector to go on.
    if sum(byte > 127 for byte in data) * 4 <= len(data):
        return "cp1252"
    from charset_normalizer import from_bytes

    usual = ["cp932", "gb18030", "big5", "cp949", "euc_jp", "cp1251", "cp1253", "cp1252"]
    best = from_bytes(data, cp_isolation=usual).best()
    return best.encoding if best else "cp1252"


def read_limited(stream: BinaryIO, limit: int, what: str, setting: str) -> str:
    data = stream.read(limit + 1)
    if len(data) > limit:
        raise Invalid(
            f"{what} is over the limit of {limit:,} bytes. "
            f"Shorten it, or raise {setting} in supervisor.toml."
        )
    return decode(data, what)


def tail(path: Path, limit: int = 4000) -> str:
    """The end of a log, or nothing if it cannot be read."""
    try:
        with path.open("rb") as log:
            log.seek(max(log.seek(0, 2) - limit, 0))
            return log.read().decode(errors="replace")
    except OSError:
        return ""
