"""What a program wrote to its terminal, as lines to read."""

import re

_NEW_LINE = re.compile(r"\x1b\[[0-9;]*[ABEFHdf]|\r")
_GAP = re.compile(r"\x1b\[[0-9]*[CG]")
_OTHER = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]?"
    r"|[\x00-\x08\x0b-\x1f\x7f]"
)


def readable(written: str) -> str:
    """A line that was drawn many times is kept once, where it was last drawn."""
    text = _OTHER.sub("", _GAP.sub(" ", _NEW_LINE.sub("\n", written)))
    lines = [line.rstrip() for line in text.split("\n") if line.strip()]
    if re.search(r"\x1b\[[0-9;]*[AFH]", written):
        lines = list(dict.fromkeys(reversed(lines)))[::-1]
    return "\n".join(lines)
