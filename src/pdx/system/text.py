"""The one place where bytes from people become text."""

import codecs
import json
import os
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pdx.domain.errors import Invalid
from pdx.system.masking import known

_CODEC_AFTER = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
}


class Verbatim(NamedTuple):
    """Text with its own line endings, and how it was encoded."""

    text: str
    encoding: str
    mark: bytes

    def encode(self, edited: str) -> bytes:
        # A codec that writes its own mark would use this machine's byte order.
        return self.mark + edited.encode(_CODEC_AFTER.get(self.mark, self.encoding))


def encoding_of(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a mark. Guessing at older ones misreads them."""
    return json.detect_encoding(data)


def verbatim(data: bytes, what: str, whole: bool = True) -> Verbatim:
    """Data that is not `whole` may end in the middle of a character."""
    encoding = encoding_of(data)
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(data, whole)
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
    # Empty text encodes to the mark alone, or to nothing.
    return Verbatim(text, encoding, data[: len("".encode(encoding))])


def decode(data: bytes, what: str, whole: bool = True) -> str:
    """Decode as an editor would, with every line ending as a newline."""
    text = verbatim(data, what, whole).text.replace("\r\n", "\n")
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


def start_of(path: Path, limit: int) -> bytes:
    """For a file that is only searched, where a huge one is no reason to refuse."""
    # It may be a run's own, and a FIFO.
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
        return file.read(min(limit, os.fstat(file.fileno()).st_size))


def tail(path: Path, limit: int = 4000) -> str:
    """The end of a log, masked, or nothing if it cannot be read."""
    mask = known.mask()
    try:
        with path.open("rb") as log:
            # From further back, so that the cut leaves no end of a secret.
            log.seek(max(log.seek(0, 2) - limit - mask.longest, 0))
            data = log.read(limit + mask.longest)
            return mask.end(data, limit).decode(errors="replace")
    except OSError:
        return ""
