"""From tree-sitter's tree to `syntax`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from pdx.gate.budget import Budget, TooMuch, past
from pdx.gate.findings import Unclear
from pdx.gate.shell import scan, syntax, zsh
from pdx.gate.shell.respell import REDIRECTS, respelled
from pdx.gate.shell.syntax import Block, Expression, Maybe, Redirect, Simple, Statement, Step

_JOINTS = {"&&": "&&", "||": "||", "|": "|", "|&": "|", "&": "&"}
_HIDDEN = re.compile(rf"{scan.HIDDEN}(\d+){scan.HIDDEN}")
_CHUNK_BYTES = 256
_MOST_PIPES = 2500
_Item = Statement | str


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def _tree(source: bytes, budget: Budget) -> Node:
    """Fed in chunks, because some broken lines would take the grammar minutes."""
    with budget.uninterrupted():
        tree = Parser(_language()).parse(
            lambda at, _: b"" if budget.spent() else _chunk(source, at)
        )
    return tree.root_node


def _chunk(source: bytes, at: int) -> bytes:
    end = at + _CHUNK_BYTES
    # It must not end inside a character.
    while end < len(source) and source[end] & 0xC0 == 0x80:
        end += 1
    return source[at:end]


def _decode(data: bytes) -> str:
    try:
        return data.decode(errors="surrogatepass")
    except UnicodeDecodeError:
        return data.decode(errors="replace")


def parse(text: str, budget: Budget | None = None) -> tuple[Block, bool]:
    """The statements, and whether all of the text was understood."""
    budget = budget or Budget()
    lifted = scan.lift(text, budget.limits.gate_line_bytes)
    source = lifted.code.encode(errors="surrogatepass")
    # The grammar settles a pipeline at its end, in one step that nothing can stop.
    if source.count(b"|") > _MOST_PIPES:
        raise TooMuch(past(f"{_MOST_PIPES:,} pipes"))
    for _ in range(200):
        root = _tree(source, budget)
        rewritten = respelled(root, source)
        if rewritten == source:
            reader = _Reader(source, lifted)
            block = reader.block(root.children)
            # Where the grammar and the scan disagree, neither is trusted.
            return block, not root.has_error and reader.inputs == lifted.inputs
        source = rewritten
    raise Unclear("its lines cannot be told apart")


class _Reader:
    def __init__(self, source: bytes, lifted: scan.Lifted) -> None:
        self.source = source
        self.lifted = lifted
        # How many of the lifted here-documents and here-strings were met as redirections.
        self.inputs = 0

    def block(self, nodes: Iterable[Node]) -> Block:
        return self.sequenced(self.flatten(nodes))

    def sequenced(self, items: Iterable[_Item]) -> Block:
        """Rebuilt from a flat list, because the grammar's nesting is not bash's precedence."""
        steps: list[Step] = []
        joint, chain_start = ";", 0
        for item in items:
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
        redirects, words = self.redirects(c for c in children if c.type in REDIRECTS)
        last = items.pop() if items and not isinstance(items[-1], str) else Simple()
        assert not isinstance(last, str)
        return [*items, self.attach(last, redirects, words)]

    def attach(self, last: Statement, redirects: tuple[Redirect, ...], words: str) -> Statement:
        if isinstance(last, Simple):
            return Simple(last.assignments, last.words + words, last.redirects + redirects)
        if isinstance(last, syntax.Negated) and last.body.steps:
            inner = self.attach(last.body.steps[0].pipeline[0], redirects, words)
            return syntax.Negated(_sequence([inner]))
        if words.strip():
            raise Unclear("words follow a redirection")
        if isinstance(last, syntax.Function):
            # They apply each time that it is called.
            return replace(last, body=_sequence([syntax.Redirected(last.body, redirects)]))
        return syntax.Redirected(last, redirects) if redirects else last

    def redirects(self, nodes: Iterable[Node]) -> tuple[tuple[Redirect, ...], str]:
        """The redirections, and the words that the grammar folds into them."""
        found: list[Redirect] = []
        words = ""
        for node in nodes:
            if node.type != "file_redirect":
                raise Unclear("a here-document is not where it seems to be")
            parts = [child for child in node.children if child.type != "file_descriptor"]
            end = parts[1].end_byte if len(parts) > 1 else node.end_byte
            for part in parts[2:]:
                if not self.source[end : part.start_byte].replace(b"\\\n", b""):
                    end = part.end_byte
            descriptor = self.slice(node.start_byte, parts[0].start_byte).strip()
            operator, target = parts[0].type, self.slice(parts[0].end_byte, end)
            found.append(self.redirect(operator, target, descriptor))
            if zsh.clobbers(operator, target):
                meant = target[1:] or "".join(map(self.text, parts[2:3]))
                found.append(Redirect(operator, meant, descriptor))
            words += " " + self.slice(end, node.end_byte)
        return tuple(found), words

    def redirect(self, operator: str, target: str, descriptor: str) -> Redirect:
        if not target.startswith((scan.DOCUMENT, scan.STRING)):
            return Redirect(operator, target, descriptor)
        self.inputs += 1
        if target.startswith(scan.STRING):
            return Redirect("<<<", target[1:], descriptor)
        if not target[1:].isdecimal():
            raise Unclear("it is not valid shell")
        document = self.lifted.documents[int(target[1:])]
        return Redirect("<<'" if document.literal else "<<", document.body, descriptor)

    def slice(self, start: int, end: int) -> str:
        text = _decode(self.source[start:end])
        return _HIDDEN.sub(lambda mark: self.lifted.hidden[int(mark[1])], text)

    def text(self, node: Node | None) -> str:
        return self.slice(node.start_byte, node.end_byte) if node else ""

    def statement(self, node: Node) -> Statement:
        children = node.children
        match node.type:
            case "command" | "declaration_command" | "unset_command":
                return self.simple(node)
            case "variable_assignment":
                return Simple((self.text(node),))
            case "variable_assignments":
                return Simple(tuple(map(self.text, node.named_children)))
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
                values = " ".join(map(self.text, node.children_by_field_name("value"))) or '"$@"'
                variable = self.text(node.child_by_field_name("variable"))
                return syntax.Loop(self.block(children[-1:]), variable, values)
            case "function_definition":
                name = node.child_by_field_name("name")
                body = self.sequenced(self.redirected([c for c in children if c != name]))
                return syntax.Function(self.text(name), body, self.text(node))
        return Expression(self.text(node))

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
                assignments += [self.text(child)] if prefix else []
        redirects, more = self.redirects(c for c in node.children if c.type in REDIRECTS)
        return Simple(tuple(assignments), words + self.slice(at, node.end_byte) + more, redirects)


def _sequence(statements: list[Statement]) -> Block:
    return Block(tuple(Step(";", (statement,)) for statement in statements))
