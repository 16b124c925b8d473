"""Which strings and paths an expression of inline Python could be."""

import ast
import os
import re
from collections.abc import Iterator

from pdx.gate.budget import Budget
from pdx.gate.shell.state import SOME, UNKNOWN, State

_PATH_MAKERS = re.compile(
    r"pathlib\.(Posix)?Path|os\.path\.(join|abspath|realpath)|str|os\.fspath|sorted|list"
)
_FIXED = {"pathlib.Path.cwd": ".", "os.getcwd": ".", "os.listdir": SOME}
_TEMPORARY = re.compile(r"tempfile\.(mkdtemp|TemporaryDirectory)")
_ANY_NAME = ast.Constant(SOME)
_MOST = 50


class Values:
    """Ignores order and scope: a name may be anything that it is bound to anywhere."""

    def __init__(
        self, nodes: list[ast.AST], state: State, arguments: list[str], budget: Budget | None = None
    ) -> None:
        self.budget = budget or Budget()
        self.state = state
        self.arguments = arguments
        self.steps = 0
        adders = ("append", "extend", "insert")
        self.grows = any(isinstance(n, ast.Attribute) and n.attr in adders for n in nodes)
        self.imports: dict[str, str] = {}
        for node in nodes:
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                self.imports[alias.asname or alias.name] = module + alias.name
        told = dict(binding for node in nodes for binding in self._bindings(node, nodes))
        # None stands for a value that cannot be told.
        self.bound: dict[str, list[ast.expr | None]] = {}
        for node in nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self.bound.setdefault(node.id, []).extend(told.get(node) or [None])
            elif isinstance(node, ast.arg):
                self.bound.setdefault(node.arg, []).extend(told.get(node) or [None])

    def _bindings(
        self, node: ast.AST, nodes: list[ast.AST]
    ) -> Iterator[tuple[ast.AST, list[ast.expr]]]:
        match node:
            case ast.Assign(targets, value):
                yield from ((target, [value]) for target in targets)
            case ast.withitem(value, ast.Name() as target):
                yield target, [value]
            case ast.For(ast.Tuple([top, _, names]), ast.Call(walk, [root])):
                if self.name(walk) == "os.walk":
                    yield top, [root]
                    yield names, [_ANY_NAME]
            case ast.For(target, items) | ast.comprehension(target, items):
                yield target, [items]
            case ast.FunctionDef(name, parameters, decorator_list=[]):
                self.budget.check()
                uses = [n for n in nodes if isinstance(n, ast.Name) and n.id == name]
                calls = [n for n in nodes if isinstance(n, ast.Call) and n.func in uses]
                plain = not any(isinstance(a, ast.Starred) for call in calls for a in call.args)
                for at, parameter in enumerate([*parameters.posonlyargs, *parameters.args]):
                    given = [call.args[at] for call in calls if at < len(call.args)]
                    yield parameter, given if plain and len(given) == len(uses) else []

    def name(self, node: ast.expr) -> str:
        """The dotted name of a function, whatever it was imported as."""
        match node:
            case ast.Name():
                return self.imports.get(node.id, node.id)
            case ast.Attribute():
                return f"{self.name(node.value)}.{node.attr}"
            case ast.Call(ast.Name("__import__"), [ast.Constant(str(module))]):
                return module
        return ""

    def of(self, node: ast.expr | None, depth: int = 0) -> list[str]:
        self.steps += 1
        if depth > 10 or self.steps > 20_000:
            return [UNKNOWN]
        match node:
            case ast.Constant(str(text)):
                return [text]
            case ast.Name() if node.id in self.bound:
                return self._any(self.bound[node.id], depth)
            case ast.List(items) | ast.Tuple(items) if items and not self.grows:
                return self._any([*items], depth)
            case ast.BinOp(left, ast.Div() | ast.Add() as operator, right):
                return self._joined([left, right], depth, isinstance(operator, ast.Div))
            case ast.JoinedStr():
                return self._joined(node.values, depth, as_path=False)
            case ast.FormattedValue():
                return self.of(node.value, depth + 1)
            case ast.Attribute() if self.name(node) == "sys.executable":
                return ["python"]
            case ast.Attribute(owner, "parent"):
                return [os.path.dirname(path) or "." for path in self.of(owner, depth + 1)]
            case ast.Subscript(owner, ast.Constant(key)):
                if self.name(owner) == "os.environ" and isinstance(key, str):
                    return [self.state.get(key)]
                if self.name(owner) == "sys.argv" and isinstance(key, int) and key > 0:
                    return self.arguments[key - 1 : key] or [UNKNOWN]
            case ast.Call():
                return self._result(node, depth)
        return [UNKNOWN]

    def _result(self, node: ast.Call, depth: int) -> list[str]:
        name, home = self.name(node.func), self.state.get("HOME")
        owner = [node.func.value] if isinstance(node.func, ast.Attribute) else []
        if _PATH_MAKERS.fullmatch(name):
            return [path or "." for path in self._joined(node.args, depth)]
        if name.endswith(".expanduser"):
            paths = self._joined(node.args or owner, depth)
            return [re.sub("^~", lambda _: home, path) for path in paths]
        if name.endswith((".glob", ".rglob", ".iterdir")):
            parts = node.args if name == "glob.glob" else [*owner, *(node.args or [_ANY_NAME])]
            return [re.sub(r"\*+", SOME, path) for path in self._joined(parts, depth)]
        if name.endswith(".resolve"):
            return self._joined(owner, depth)
        if _TEMPORARY.fullmatch(name) and not node.args and not node.keywords:
            return [os.path.join(self.state.get("TMPDIR"), f"tmp{SOME}")]
        return [home if name == "pathlib.Path.home" else _FIXED.get(name, UNKNOWN)]

    def _any(self, nodes: list[ast.expr | None], depth: int) -> list[str]:
        values = list(dict.fromkeys(v for node in nodes for v in self.of(node, depth + 1)))
        return values if len(values) <= _MOST else [UNKNOWN]

    def _joined(self, parts: list[ast.expr], depth: int, as_path: bool = True) -> list[str]:
        results = [""]
        for part in parts:
            more = self.of(part, depth + 1)
            results = self.budget.gather(
                os.path.join(a, b) if as_path else a + b for a in results for b in more
            )
            results = results if len(results) <= _MOST else [UNKNOWN]
        return results
