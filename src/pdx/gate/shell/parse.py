"""From tree-sitter's tree to `syntax`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, lru_cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from pdx.gate.findings import Unclear
from pdx.gate.shell import syntax
from pdx.gate.shell.respell import REDIRECTS, respelled
from pdx.gate.shell.syntax import Block, Expression, Maybe, Redirect, Simple, Statement, Step

_JOINTS = {"&&": "&&", "||": "||", "|": "|", "|&": "|", "&": "&"}
_Item = Statement | str


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def _tree(source: bytes) -> Node:
    return Parser(_language()).parse(source).root_node


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _text(node: Node | None) -> str:
    return _decode(node.text or b"") if node else ""


def _decode(data: bytes) -> str:
    try:
        return data.decode(errors="surrogatepass")
    except UnicodeDecodeError:
        return data.decode(errors="replace")


@lru_cache(maxsize=64)
def parse(text: str) -> tuple[Block, bool]:
    """The statements, and whether all of the text was understood."""
    source = _encode(text)
    for _ in range(200):
        root = _tree(source)
        rewritten = respelled(root, source)
        if rewritten == source:
            return _Reader(source).block(root.children), not root.has_error
        source = rewritten
    raise Unclear("its lines cannot be told apart")


def substitution_end(text: str, start: int) -> int:
    """Where the `$(`, `<(` or `>(` at `start` ends."""
    inner = text[start + 2 :]
    node = _tree(_encode("$( " + inner)).descendant_for_byte_range(0, 2)
    node = node.parent if node else None
    if node and node.type == "command_substitution" and not node.has_error:
        return start + len(_text(node)) - 1
    for close in list(re.finditer(r"\)", inner))[:200]:
        if not _tree(_encode("$( " + inner[: close.end()])).has_error:
            return start + 2 + close.end()
    raise Unclear("a substitution is not closed")


class _Reader:
    def __init__(self, source: bytes) -> None:
        self.source = source

    def block(self, nodes: Iterable[Node]) -> Block:
        """Rebuilt from a flat list, because the grammar's nesting is not bash's precedence."""
        steps: list[Step] = []
        joint, chain_start = ";", 0
        for item in self.flatten(nodes):
            if item == "&":
                job = Block(tuple(steps[chain_start:]), subshell=True, background=True)
                steps[chain_start:] = [Step(";", (job,))]
            elif isinstance(item, str):
                joint = item
            else:
                if joint == "|" and steps:
                    steps[-1] = Step(steps[-1].joint, (*steps[-1].pipeline, item))
                else:
                    chain_start = len(steps) if joint == ";" else chain_start
                    steps.append(Step(joint, (item,)))
                joint = ";"
        return Block(tuple(steps))

    def flatten(self, nodes: Iterable[Node]) -> Iterator[_Item]:
        for node in nodes:
            if not node.is_named:
                if node.type in _JOINTS:
                    yield _JOINTS[node.type]
            elif node.type in ("list", "pipeline", "do_group", "ERROR"):
                yield from self.flatten(node.children)
            elif node.type == "redirected_statement" or node.type in REDIRECTS:
                yield from self.redirected([node] if node.type in REDIRECTS else node.children)
            elif node.type != "comment":
                yield self.statement(node)

    def redirected(self, children: list[Node]) -> list[_Item]:
        """Redirections belong to the last command, though the grammar hangs them on a list."""
        items = list(self.flatten(c for c in children if c.type not in REDIRECTS))
        redirects, words, rest = self.redirects(c for c in children if c.type in REDIRECTS)
        last = items.pop() if items and not isinstance(items[-1], str) else Simple()
        assert not isinstance(last, str)
        return [*items, self.attach(last, redirects, words), *rest]

    def attach(self, last: Statement, redirects: tuple[Redirect, ...], words: str) -> Statement:
        if isinstance(last, Simple):
            return Simple(last.assignments, last.words + words, last.redirects + redirects)
        if isinstance(last, syntax.Negated) and last.body.steps:
            inner = self.attach(last.body.steps[0].pipeline[0], redirects, words)
            return syntax.Negated(_sequence([inner]))
        if words.strip():
            raise Unclear("words follow a redirection")
        return syntax.Redirected(last, redirects)

    def redirects(self, nodes: Iterable[Node]) -> tuple[tuple[Redirect, ...], str, list[_Item]]:
        """The redirections, and the words and commands that the grammar folds into them."""
        found: list[Redirect] = []
        words = ""
        rest: list[_Item] = []
        for node in nodes:
            parts = [child for child in node.children if child.type != "file_descriptor"]
            if node.type != "heredoc_redirect":
                end = parts[1].end_byte if len(parts) > 1 else node.end_byte
                for part in parts[2:]:
                    if not self.source[end : part.start_byte].replace(b"\\\n", b""):
                        end = part.end_byte
                found.append(Redirect(parts[0].type, self.slice(parts[0].end_byte, end)))
                words += " " + self.slice(end, node.end_byte)
                continue
            found.append(self.heredoc(parts))
            inner, more, _ = self.redirects(p for p in parts if p.type in REDIRECTS)
            arguments = node.children_by_field_name("argument")
            found += inner
            words += " ".join(["", *map(_text, arguments), more])
            rest += self.flatten(
                part
                for part in parts
                if part not in arguments and not part.type.startswith(("heredoc_", *REDIRECTS))
            )
        return tuple(found), words, rest

    def heredoc(self, parts: list[Node]) -> Redirect:
        by_type = {part.type: part for part in parts}
        start, body, end = (by_type.get(f"heredoc_{n}") for n in ("start", "body", "end"))
        delimiter = re.sub(r"""['"\\]""", "", _text(start))
        text = _text(body)
        if end and not end.is_missing:
            line = self.source[self.source.rfind(b"\n", 0, end.start_byte) + 1 : end.end_byte]
            after = self.source[end.end_byte : end.end_byte + 1]
            if _decode(line).lstrip("\t") != delimiter or after not in b"\n)":
                raise Unclear("a heredoc does not end where it seems to")
        if body:
            text = self.slice(self.source.rfind(b"\n", 0, body.start_byte) + 1, body.end_byte)
        literal = delimiter != _text(start)
        lines = (text if literal else text.replace("\\\n", "")).split("\n")
        opening = self.slice(parts[0].start_byte, (body or parts[-1]).start_byte)
        if delimiter in lines or "\n\\\n" in opening or (not literal and text.endswith("\\\n")):
            raise Unclear("a heredoc does not end where it seems to")
        if parts[0].type == "<<-":
            text = re.sub(r"(?m)^\t+", "", text)
        return Redirect("<<'" if literal else "<<", text)

    def slice(self, start: int, end: int) -> str:
        return _decode(self.source[start:end])

    def statement(self, node: Node) -> Statement:
        children = node.children
        match node.type:
            case "command" | "declaration_command" | "unset_command":
                return self.simple(node)
            case "variable_assignment":
                return Simple((_text(node),))
            case "variable_assignments":
                return Simple(tuple(map(_text, node.named_children)))
            case "subshell":
                return replace(self.block(children), subshell=True)
            case "compound_statement" if children[0].type == "{":
                return self.block(children)
            case "negated_command":
                return syntax.Negated(self.block(children))
            case "if_statement" | "elif_clause":
                return self.conditional(children)
            case "else_clause" | "case_item":
                return Maybe(self.block(children))
            case "case_statement":
                return self.block(children)
            case "while_statement" | "c_style_for_statement":
                return syntax.Loop(self.block(children))
            case "for_statement":
                values = " ".join(map(_text, node.children_by_field_name("value"))) or '"$@"'
                variable = _text(node.child_by_field_name("variable"))
                return syntax.Loop(self.block(children[-1:]), variable, values)
            case "function_definition":
                name = node.child_by_field_name("name")
                body = self.block(child for child in children if child != name)
                return syntax.Function(_text(name), body, _text(node))
        return Expression(_text(node))

    def conditional(self, children: list[Node]) -> Block:
        then = next((at for at, child in enumerate(children) if child.type == "then"), 0)
        others = [child for child in children if child.type in ("elif_clause", "else_clause")]
        body = self.block(child for child in children[then:] if child not in others)
        rest = (Step(";", (Maybe(self.block([other])),)) for other in others)
        return Block((Step(";", (self.block(children[:then]),)), Step("&&", (body,)), *rest))

    def simple(self, node: Node) -> Statement:
        assignments: list[str] = []
        words, at = "", node.start_byte
        for child in node.children:
            if child.type == "subshell":
                raise Unclear("a parenthesis follows a word")
            prefix = child.type == "variable_assignment" and node.type == "command"
            if prefix or child.type in REDIRECTS:
                words += self.slice(at, child.start_byte) + " "
                at = child.end_byte
                assignments += [_text(child)] if prefix else []
        redirects, more, _ = self.redirects(c for c in node.children if c.type in REDIRECTS)
        return Simple(tuple(assignments), words + self.slice(at, node.end_byte) + more, redirects)


def _sequence(statements: list[Statement]) -> Block:
    return Block(tuple(Step(";", (statement,)) for statement in statements))
