"""Decoding that never refuses."""

from pdx.system.text import encoding_of


def decode_anyhow(data: bytes) -> str:
    """Bytes that are not Unicode come out as the replacement character."""
    return data.decode(encoding_of(data), "replace")
