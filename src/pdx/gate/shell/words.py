"""Word expansion: quotes, variables, substitutions, braces, tildes and globs."""

import codecs
import fnmatch
import os
import re
from collections.abc import Callable
from contextlib import suppress

from pdx.gate.budget import Budget
from pdx.gate.findings import Unclear
from pdx.gate.shell import patterns
from pdx.gate.shell.patterns import BREAK, quote, unquote
from pdx.gate.shell.scan import substitution_end
from pdx.gate.shell.state import JOB, SOME, UNKNOWN, State, exact, known

_NAME = re.compile(r"[A-Za-z_]\w*|[0-9@*#?$!-]", re.ASCII)
_SPLIT_EXPANSION = re.compile(r"\$(?:\w+(?:\\\n)++\w|\\\n)")
_BRACED = re.compile(r"(\w+|[@*#?$!])(\[[@*]\])?(:?[-=+?]|%%?|##?|)(.*)", re.DOTALL | re.ASCII)
_PLAIN = re.compile(r"[^\\$`'\"<>\s]+")
_TEXT = re.compile(r'[^\\$`"]+')
_NUMBERS = {"#": SOME, "?": SOME, "$": SOME, "!": JOB, "RANDOM": SOME, "SECONDS": SOME}
# Keeps a word that is only empty quotes.
_EMPTY = "\ufdd4"
# What a process substitution expands to: this, then the text that reading it gives.
PIPE = "/dev/fd/63\ufdd5"


def unescape(text: str) -> str:
    """Backslash escapes, as `$'...'` and `printf` read them."""
    escape = r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|[0-3][0-7]{2}|[0-7]{1,2}|[abfnrtv\\'\"])|\\[xuUc]"
    return re.sub(
        escape, lambda m: codecs.decode(m[0], "unicode_escape") if m[1] else UNKNOWN, text
    )


class Expander:
    """`substitute` judges the code of a substitution, and returns what it would print."""

    def __init__(
        self,
        state: State,
        substitute: Callable[[str, bool], str],
        budget: Budget | None = None,
        sees: Callable[[str], bool] = bool,
    ) -> None:
        self.sees = sees
        self.state = state
        self.budget = budget or Budget()
        self.substitute = substitute

    def words(self, text: str) -> list[str]:
        return self.budget.gather(
            unquote(match).replace(_EMPTY, "")
            for word in self._scan(text, split=True).split(BREAK)
            for variant in patterns.braces(word, self.budget)
            if variant
            for match in patterns.glob(
                self._tilde(variant).replace(_EMPTY, ""), self.state.cwd, self.budget, self.sees
            )
        )

    def value(self, text: str) -> str:
        """As on the right of an assignment: one word, with no globs."""
        word = self._tilde(self._scan(text, split=False))
        return unquote(word).replace(_EMPTY, "").replace(BREAK, " ")

    def document(self, text: str) -> str:
        """As in a heredoc, where quotes are only text."""
        return self._quoted(text, 0, None)[0].replace(BREAK, " ")

    def _tilde(self, word: str) -> str:
        found = re.match(r"((?:\w+=)?)~([\w.+-]*)(?=/|$)", word)
        if not found:
            return word
        name = {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(found[2])
        home = self.state.get(name) if name else os.path.expanduser(f"~{found[2]}")
        home = f"/home/{found[2]}" if home.startswith("~") else home
        return found[1] + quote(home) + word[found.end() :]

    def _scan(self, text: str, split: bool) -> str:
        self.budget.check()
        out, at, size = [], 0, 0
        while at < len(text):
            char, pair = text[at], text[at : at + 2]
            if plain := _PLAIN.match(text, at):
                piece, at = plain[0], plain.end()
            elif char == "\\":
                piece, at = "" if pair == "\\\n" else quote(pair[1:]), at + 2
            elif char == "'":
                end = _closing(text, at + 1, r"[^']*'")
                piece, at = _EMPTY + quote(text[at + 1 : end - 1]), end
            elif pair == "$'":
                end = _closing(text, at + 2, r"(?:[^'\\]|\\.)*'")
                literal = unescape(text[at + 2 : end - 1]).partition("\0")[0]
                piece, at = _EMPTY + quote(literal), end
            elif char == '"' or pair == '$"':
                piece, at = self._quoted(text, text.index('"', at) + 1, '"')
                piece = _EMPTY + quote(piece)
            elif pair in ("<(", ">("):
                end = substitution_end(text, at)
                printed = self.substitute(text[at + 2 : end - 1], char == ">")
                piece, at = quote(PIPE + printed if char == "<" else "/dev/fd/63"), end
            elif char in "$`":
                piece, at = self._expansion(text, at)
                piece = quote(self._split(piece), "{},~") if split else quote(piece)
            else:
                piece, at = BREAK if char in " \t\n" else char, at + 1
            self.budget.fits_text(size := size + len(piece))
            out.append(piece)
        return "".join(out)

    def _split(self, value: str) -> str:
        separators = self.state.get("IFS")
        if not known(separators):
            raise Unclear("IFS is not known")
        return value.translate(dict.fromkeys(map(ord, separators), BREAK))

    def _quoted(self, text: str, at: int, closer: str | None) -> tuple[str, int]:
        out: list[str] = []
        size = 0
        while at < len(text):
            char, following = text[at], text[at + 1 : at + 2]
            if char == closer:
                return "".join(out), at + 1
            if char == "\\" and following and following in ("$", "`", "\\", "\n", closer):
                piece, at = following.strip("\n"), at + 2
            elif char in "$`":
                piece, at = self._expansion(text, at, in_quotes=bool(closer))
            else:
                plain = _TEXT.match(text, at)
                piece = plain[0] if plain else char
                at += len(piece)
            self.budget.fits_text(size := size + len(piece))
            out.append(piece)
        if closer:
            raise Unclear("a quote is not closed")
        return "".join(out), at

    def _expansion(self, text: str, at: int, in_quotes: bool = False) -> tuple[str, int]:
        if text[at] == "`":
            end = _closing(text, at + 1, r"(?:[^`\\]|\\.)*+`")
            escape = r'\\([$`\\"])|\\\n' if in_quotes else r"\\([$`\\])|\\\n"
            code = re.sub(escape, r"\1", text[at + 1 : end - 1])
            return self.substitute(code, False).rstrip("\n"), end
        if text.startswith("$((", at):
            end = _balanced(text, at + 1, "()")
            if _balanced(text, at + 2, "()") == end - 1:
                self.document(text[at + 3 : end - 2])
                return SOME, end
        if text.startswith("$(", at):
            end = substitution_end(text, at)
            return self.substitute(text[at + 2 : end - 1], False).rstrip("\n"), end
        if text.startswith("${", at):
            end = _balanced(text, at + 1, "{}")
            return self._braced(text[at + 2 : end - 1]), end
        if _SPLIT_EXPANSION.match(text, at):
            raise Unclear("a line break splits an expansion")
        if name := _NAME.match(text, at + 1):
            return self._variable(name[0]), name.end()
        return "$", at + 1

    def _variable(self, name: str, every: bool = False) -> str:
        if name in ("@", "*"):
            return (BREAK if name == "@" else " ").join(self.state.arguments)
        value = _NUMBERS.get(name) or self.state.get(name)
        return value if every or BREAK not in value else UNKNOWN

    def _braced(self, inner: str) -> str:
        found = _BRACED.fullmatch(inner)
        if not found or "@P" in inner:
            raise Unclear(f"${{{inner}}} is not a plain expansion")
        name, every, operator, rest = found.groups()
        value, other = self._variable(name, bool(every)), self.value(rest)
        if "'" in rest:
            # Inside double quotes these single quotes would not hide a substitution.
            self.document(rest)
        if not operator:
            return value if not rest else SOME if name == "#" else UNKNOWN
        if operator[-1] == "=" and not value:
            raise Unclear(f"${{{inner}}} sets a variable")
        if operator[-1] in "-=":
            return value or (other if operator == ":-" else UNKNOWN)
        if operator[-1] == "+":
            return UNKNOWN if not known(value) else other if value else ""
        return value if operator[-1] == "?" else _trim(value, operator, other)


def _trim(value: str, operator: str, pattern: str) -> str:
    if not known(value) or not exact(pattern) or len(value) > 1000:
        return UNKNOWN
    cuts = range(len(value) + 1)
    with suppress(StopIteration):
        order = reversed(cuts) if operator in ("%", "##") else cuts
        if operator[0] == "%":
            return value[: next(i for i in order if fnmatch.fnmatchcase(value[i:], pattern))]
        return value[next(i for i in order if fnmatch.fnmatchcase(value[:i], pattern)) :]
    return value


def _closing(text: str, at: int, pattern: str) -> int:
    found = re.compile(pattern, re.DOTALL).match(text, at)
    if not found:
        raise Unclear("a quote is not closed")
    return found.end()


def _balanced(text: str, at: int, pair: str) -> int:
    depth = 0
    for index in range(at, len(text)):
        depth += (text[index] == pair[0]) - (text[index] == pair[1])
        if depth == 0:
            return index + 1
    raise Unclear(f"a {pair[0]} is not closed")
