"""Finds here-documents and the ends of substitutions, as bash's own reader does.

The grammar misreads many here-documents, so it never sees one. Each is lifted out of the line, and
an ordinary redirection from a mark is left in its place.
"""

import re
from dataclasses import dataclass, field

from pdx.gate.budget import MOST_DEPTH, too_deep, too_long
from pdx.gate.findings import Unclear
from pdx.gate.shell import heredocs

# The marks: DOCUMENT before an index, HIDDEN around one, and STRING before a here-string's word.
DOCUMENT, HIDDEN, STRING = "\ufdd6", "\ufdd7", "\ufdd8"

_TOKEN = re.compile(
    r"""(?P<blank>[ \t]+) | (?P<joined>\\\n) | (?P<newline>\n) | (?P<joint>[;&|]+)
    | (?P<process>[<>]\() | (?P<open>\() | (?P<close>\))
    | (?P<redirect>(?P<descriptor>[0-9]+|\{\w+\})?(?P<operator><<<|<<-?|[<>][&|]?)(?!\())
    | (?P<plain>[^ \t\n\r\f\v;&|<>()\\'"`$]+) | (?P<special>.)""",
    re.VERBOSE | re.DOTALL,
)
_LITERAL = re.compile(r"\\.?|'[^']*'|\$'(?:[^'\\]|\\.)*+'|\$\$", re.DOTALL)
_BACKTICKS = re.compile(r"`(?:[^`\\]|\\.)*+`", re.DOTALL)
_BLANKS = re.compile(r"(?:[ \t]|\\\n)*+")
_REST_OF_LINE = re.compile(r"[^\n]*")
_IN_QUOTES = re.compile(r'["\\`]|\$[({$]')
_IN_BRACKETS = re.compile(r"""[(){}"'\\`$]""")
# The grammar takes these for blanks, and so a `#` after one for a comment.
_NOT_BLANK = re.compile(r"\\[ \t]|\\?[\r\f\v]")
_MISREAD = re.compile(rf"<<|{_NOT_BLANK.pattern}|\\\n#")
_SPLIT_WORD = re.compile(r"[\w{}]*[<>]|#")
_BEFORE_A_COMMAND = {"if", "then", "elif", "else", "while", "until", "do", "time", "{", "!"}


@dataclass
class Lifted:
    code: str
    documents: list[heredocs.Document] = field(default_factory=list)
    # The code of substitutions that the grammar may misread. Each is read when it is expanded.
    hidden: list[str] = field(default_factory=list)

    @property
    def inputs(self) -> int:
        return len(self.documents) + self.code.count(STRING)


def lift(text: str, most: int) -> Lifted:
    """`most` limits the code, which is all but the bodies of here-documents."""
    if re.search(f"[{DOCUMENT}{HIDDEN}{STRING}]", text):
        raise Unclear("it is not text")
    if not _MISREAD.search(text):
        if len(text) > most or len(text.encode(errors="surrogatepass")) > most:
            raise too_long("gate_line_bytes", most)
        return Lifted(text)
    scanner = _Scanner(text, most)
    scanner.commands(0, nested=False)
    pieces, at = [], 0
    for start, end, replacement in scanner.edits:
        pieces += [text[at:start], replacement]
        at = end
    return Lifted("".join([*pieces, text[at:]]), scanner.documents, scanner.hidden)


def substitution_end(text: str, start: int) -> int:
    """Where the `$(`, `<(` or `>(` at `start` ends."""
    return _Scanner(text, len(text)).substitution(start)


@dataclass
class _Level:
    """The line itself, or one substitution in it."""

    nested: bool
    # "(", "=(" and "case", for each that is still open.
    opened: list[str] = field(default_factory=list)
    # Here-documents whose bodies start after the next line break.
    pending: list[heredocs.Document] = field(default_factory=list)
    # Between square brackets `<<` may be a shift.
    brackets: int = 0
    in_word: bool = False
    at_command: bool = True


class _Scanner:
    def __init__(self, text: str, most: int) -> None:
        self.text = text
        self.most = most
        self.in_bodies = 0
        self.depth = 0
        self.edits: list[tuple[int, int, str]] = []
        self.documents: list[heredocs.Document] = []
        self.hidden: list[str] = []

    def commands(self, at: int, nested: bool) -> int:
        """Reads to the end of the text, or past the `)` that ends a substitution."""
        level = _Level(nested)
        while token := _TOKEN.match(self.text, at):
            if token.lastgroup == "close" and nested and not level.opened:
                if level.pending:
                    raise Unclear("a here-document starts in a substitution and ends outside it")
                return token.end()
            at = self.token(token, level)
            if at - self.in_bodies > self.most:
                raise too_long("gate_line_bytes", self.most)
        if nested:
            raise Unclear("a substitution is not closed")
        return at

    def token(self, token: re.Match[str], level: _Level) -> int:
        kind, (start, end) = token.lastgroup, token.span()
        if kind == "joined":
            if level.in_word and _SPLIT_WORD.match(self.text, end):
                raise Unclear("a line break splits a word")
            return end
        if kind == "plain" and token[0][0] == "#" and not level.in_word:
            return _end(_REST_OF_LINE, self.text, start)
        if kind == "redirect":
            end = self.redirect(token, level)
        elif kind == "newline":
            end = self.bodies(end, level)
        elif kind == "open":
            end = self.parenthesis(start, level)
        elif kind == "close" and level.opened[-1:] != ["case"]:
            del level.opened[-1:]
        elif kind == "process":
            end = self.substitution(start)
        elif odd := _NOT_BLANK.match(self.text, start):
            end = odd.end()
            self.edit(start, end, f"'{odd[0][-1]}'")
        elif kind == "special":
            end = self.special(start)
        elif kind == "plain":
            self.plain(token, level)
        level.in_word = kind in ("plain", "special", "process")
        if kind not in ("blank", "plain"):
            level.at_command = kind in ("newline", "joint", "open", "close")
        return end

    def plain(self, token: re.Match[str], level: _Level) -> None:
        word = token[0]
        level.brackets = max(0, level.brackets + word.count("[") - word.count("]"))
        keyword = level.at_command and "=(" not in level.opened
        if keyword and word == "case" and self.text[token.end() : token.end() + 1] in " \t":
            level.opened.append("case")
        elif keyword and word == "esac" and level.opened[-1:] == ["case"]:
            level.opened.pop()
        level.at_command = keyword and word in _BEFORE_A_COMMAND

    def parenthesis(self, at: int, level: _Level) -> int:
        if len(level.opened) > MOST_DEPTH:
            raise too_deep()
        if self.text.startswith("((", at):
            before = len(self.edits)
            end = self.bracketed(at + 1, "()")
            if self.text.startswith(")", end):
                return end + 1
            # It is one subshell in another, not arithmetic.
            del self.edits[before:]
        level.opened.append("=(" if level.in_word and self.text[at - 1] == "=" else "(")
        return at + 1

    def redirect(self, token: re.Match[str], level: _Level) -> int:
        operator, end = token["operator"], token.end()
        given = token["descriptor"] or ""
        if given and level.in_word:
            # Those digits are the end of a word.
            return token.start("operator")
        # The grammar takes `0` and `{name}` for words.
        descriptor = "9" if given.startswith("{") else given.lstrip("0")
        if operator == "<<<":
            end = _end(_BLANKS, self.text, end)
            self.edit(token.start(), end, f" {descriptor}<{STRING}")
        elif operator.startswith("<<"):
            if level.brackets:
                raise Unclear("a << between square brackets may not be a here-document")
            document, end = heredocs.opened(self.text, _end(_BLANKS, self.text, end), operator)
            level.pending.append(document)
            if not level.nested:
                self.edit(token.start(), end, f" {descriptor}<{DOCUMENT}{len(self.documents)} ")
                self.documents.append(document)
        elif given and (descriptor or operator in ("<", "<&", ">&")):
            self.edit(
                token.start(), end, descriptor + (operator if descriptor else f"<{operator[1:]}")
            )
        return end

    def bodies(self, start: int, level: _Level) -> int:
        if not level.pending:
            return start
        if level.brackets or "=(" in level.opened:
            raise Unclear("a here-document's body starts between brackets")
        at = start
        for document in level.pending:
            if at < len(self.text) and self.text[at - 1] != "\n":
                raise Unclear("a here-document starts in a substitution and ends outside it")
            at = heredocs.read(document, self.text, at, level.nested)
        level.pending.clear()
        self.in_bodies += at - start
        self.edit(start, at, "")
        return at

    def special(self, at: int) -> int:
        """Past the quoted text or the expansion that starts here."""
        text = self.text
        if literal := _LITERAL.match(text, at):
            return literal.end()
        if text.startswith("$(", at):
            return self.substitution(at)
        if text.startswith("${", at):
            return self.bracketed(at + 1, "{}")
        if text[at] == '"':
            at += 1
            while (found := _IN_QUOTES.search(text, at)) and found[0] != '"':
                at = self.special(found.start())
            if found:
                return found.end()
        elif text[at] == "$":
            return at + 1
        elif found := _BACKTICKS.match(text, at):
            self.hide(at + 1, found.end() - 1)
            return found.end()
        raise Unclear("a quote is not closed")

    def bracketed(self, at: int, pair: str) -> int:
        depth = 0
        while found := _IN_BRACKETS.search(self.text, at):
            at = found.end() if found[0] in "(){}" else self.special(found.start())
            # A bare `{` opens nothing inside `${`.
            depth += (found[0] == pair[0] and (pair == "()" or not depth)) - (found[0] == pair[1])
            if not depth:
                return at
        raise Unclear(f"a {pair[0]} is not closed")

    def substitution(self, start: int) -> int:
        self.depth += 1
        if self.depth > MOST_DEPTH:
            raise too_deep()
        if self.text.startswith("((", start + 1):
            end = self.bracketed(start + 1, "()")
        else:
            end = self.commands(start + 2, nested=True)
        self.depth -= 1
        self.hide(start + 2, end - 1)
        return end

    def hide(self, start: int, end: int) -> None:
        if not self.depth and _MISREAD.search(self.text, start, end):
            self.edit(start, end, f"{HIDDEN}{len(self.hidden)}{HIDDEN}")
            self.hidden.append(self.text[start:end])

    def edit(self, start: int, end: int, replacement: str) -> None:
        if not self.depth:
            self.edits.append((start, end, replacement))


def _end(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at
