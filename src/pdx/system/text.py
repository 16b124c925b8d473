"""The one place where bytes from people become text."""

import codecs
import json
from pathlib import Path
from typing import BinaryIO

from pdx.domain.errors import Invalid


def encoding_of(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a mark. Guessing at older ones misreads them."""
    return json.detect_encoding(data)


def decode(data: bytes, what: str, whole: bool = True) -> str:
    """Decode as an editor would, with every line ending as a newline.

    Data that is not `whole` may end in the middle of a character.
    """
    try:
        text = codecs.getincrementaldecoder(encoding_of(data))().decode(data, whole)
    except UnicodeDecodeError as error:
        line, byte = error.object.count(b"\n", 0, error.start) + 1, error.object[error.start]
        raise Invalid(
            f"{what} is not UTF-8 or UTF-16 text (line {line}, byte 0x{byte:02x}). "
            "Save it as UTF-8."
        ) from None
    # A pasted log may have a stray NUL, but no text is full of them.
    if text.count("\0") * 8 > len(text):
        raise Invalid(
            f"{what} is full of NUL bytes, so it is binary, or UTF-16 that lacks its byte order "
            "mark. Save it as UTF-8."
        )
    text = text.replace("\r\n", "\n")
    # A lone CR among newlines is content, such as a progress bar in a pasted log.
    return text if "\n" in text else text.replace("\r", "\n")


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
