"""One here-document: its delimiter, and where its body ends."""

import re
from dataclasses import dataclass

from pdx.gate.findings import Unclear

_WORD = re.compile(r"""(?:[^ \t\n;&|<>()\\'"]++|\\.|'[^']*'|"(?:[^"\\]|\\.)*+")++""", re.DOTALL)
_QUOTED = re.compile(r"""\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*+)\"""", re.DOTALL)
# A line, with those that a backslash joins to it.
_JOINED_LINE = re.compile(r"(?:[^\\\n]++|\\.?)*+", re.DOTALL)


@dataclass
class Document:
    delimiter: str
    # Any quoting of the delimiter keeps the body from being expanded.
    literal: bool
    strips_tabs: bool
    body: str = ""


def opened(text: str, at: int, operator: str) -> tuple[Document, int]:
    """The document whose delimiter is at `at`, and where that word ends."""
    word = _WORD.match(text, at)
    if not word or word[0].startswith("#"):
        raise Unclear("a here-document has no delimiter")
    delimiter = _QUOTED.sub(_unquoted, word[0])
    # Versions of bash differ on these.
    odd = re.search(r"""`|\$[({\['"]""", word[0]) or re.search(r"^\t|[\n\x01\x7f]", delimiter)
    if odd or text.startswith(("(", "<(", ">("), word.end()):
        raise Unclear("a here-document's delimiter is not a plain word")
    literal = any(quoted[0] != "\\\n" for quoted in _QUOTED.finditer(word[0]))
    return Document(delimiter, literal, operator == "<<-"), word.end()


def _unquoted(quoted: re.Match[str]) -> str:
    if quoted[3] is not None:
        return re.sub(r'\\\n|\\([$`"\\])', r"\1", quoted[3])
    return quoted[2] if quoted[1] is None else quoted[1].strip("\n")


def read(document: Document, text: str, start: int, in_substitution: bool) -> int:
    """Fills in the body that begins at `start`. Returns where the code goes on."""
    # Only a line that starts with the delimiter, or is joined to the next, needs a closer look.
    tabs = r"\t*+" if document.strips_tabs else ""
    joined = "" if document.literal else r"|[^\n]*+(?<=\\)"
    candidates = re.compile(rf"^(?:{tabs}{re.escape(document.delimiter)}{joined})", re.MULTILINE)
    # Without its delimiter, the body is all the rest.
    at, end, resume = start, len(text), len(text)
    while at < len(text) and (candidate := candidates.search(text, at)):
        line = _line(document, text, candidate.start())
        at = candidate.start() + len(line) + 1
        said = _tidied(document, line)
        if said == document.delimiter:
            end, resume = candidate.start(), min(at, len(text))
            break
        rest = said[len(document.delimiter) :]
        if in_substitution and said.startswith(document.delimiter) and ")" in rest:
            # Here bash also ends it at `EOF)`, and goes on from the end of the delimiter.
            if not rest.lstrip(" \t").startswith(")") or not line.endswith(said):
                raise Unclear("a line of a here-document may end its substitution")
            end, resume = candidate.start(), at - 1 - len(rest)
            break
    if not document.literal and text.endswith("\\", start, end):
        raise Unclear("a here-document ends in a backslash")
    body = _tidied(document, text[start:end])
    document.body = body if body.endswith("\n") or not body else body + "\n"
    return resume


def _line(document: Document, text: str, at: int) -> str:
    if not document.literal and (joined := _JOINED_LINE.match(text, at)):
        return joined[0]
    end = text.find("\n", at)
    return text[at:] if end < 0 else text[at:end]


def _tidied(document: Document, lines: str) -> str:
    if not document.literal and "\\\n" in lines:
        lines = re.sub(r"(\\\\)|\\\n", r"\1", lines)
    return re.sub(r"(?m)^\t+", "", lines) if document.strips_tabs else lines
