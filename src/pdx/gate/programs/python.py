"""Python that is given on a command line or in a heredoc."""

import ast
import os
import re
import warnings

from pdx.gate.call import Call
from pdx.gate.places import Access
from pdx.gate.shell.state import SOME, UNKNOWN, known

_RUNS = re.compile(r"os\.(system|popen)|subprocess\.(run|call|check_\w+|Popen|get\w*output)")
# What a function does to each of its first arguments.
_FUNCTIONS: dict[str, tuple[Access, ...]] = {
    **dict.fromkeys(("shutil.rmtree", "os.removedirs"), ("wipe",)),
    **dict.fromkeys(("os.remove", "os.unlink", "os.rmdir"), ("delete",)),
    **dict.fromkeys(("os.rename", "os.replace", "shutil.move"), ("wipe", "write")),
    **dict.fromkeys(("shutil.copy", "shutil.copy2", "shutil.copyfile"), ("read", "write")),
    **dict.fromkeys(("os.mkdir", "os.makedirs", "os.chmod", "os.truncate"), ("write",)),
    **dict.fromkeys(("sqlite3.connect", "shelve.open", "os.open", "io.FileIO"), ("write",)),
    "shutil.copytree": ("search", "fill"),
}
# What a method of a path does to it.
_METHODS: dict[str, Access] = {
    **dict.fromkeys(("read_text", "read_bytes"), "read"),
    **dict.fromkeys(("write_text", "write_bytes", "mkdir", "touch", "chmod"), "write"),
    **dict.fromkeys(("unlink", "rmdir"), "delete"),
}
_OPAQUE = re.compile(
    r"eval|exec|compile|getattr|__import__|globals|vars|breakpoint|__builtins__.*|builtins\..*"
    r"|os\.(exec|spawn|posix_spawn|kill|fork|chdir|chown|chroot|link|symlink|set|__|unsetenv|put).*"
    r"|(ctypes|cffi|pty|socket|runpy|marshal|smtplib|ftplib|paramiko|pexpect|posix|psutil"
    r"|http\.client|boto3|sh|code|pickle|fileinput)\..*|importlib\.(?!metadata).*|sys\.modules.*"
    r"|shutil\.(?!which|disk_usage|get_).*|subprocess\.(?![A-Z]{3}|\w*(Error|Expired)).*"
    r"|(requests|httpx)\.(?!get|head|__).*|urllib\.request\..*|asyncio\.create_subprocess.*"
    r"|.*\.(__subclasses__|__globals__|__builtins__|symlink_to|hardlink_to|extractall|rmtree|system)"
)
_PATH_MAKERS = re.compile(r"pathlib\.(Posix)?Path|os\.path\.(join|abspath|realpath)|str|os\.fspath")


def inspect(call: Call, code: str, arguments: list[str]) -> None:
    if not known(code):
        call.unseen_code()
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code.replace(SOME, "0"))
    except (SyntaxError, ValueError, MemoryError):
        call.flag("unclear", "its code is not valid Python")
        return
    _Reader(call, tree, arguments).read()


class _Reader:
    def __init__(self, call: Call, tree: ast.AST, arguments: list[str]) -> None:
        self.call = call
        self.arguments = arguments
        self.nodes = list(ast.walk(tree))
        self.imports: dict[str, str] = {}
        # Everything that each name is bound to. None stands for a value that cannot be told.
        self.bound: dict[str, list[ast.expr | None]] = {}
        told: dict[ast.AST, list[ast.expr]] = {}
        for node in self.nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                self._import(node)
            elif isinstance(node, ast.Assign):
                told |= {target: [node.value] for target in node.targets}
            elif isinstance(node, ast.For | ast.comprehension):
                listed = isinstance(node.iter, ast.List | ast.Tuple)
                told[node.target] = getattr(node.iter, "elts", []) if listed else [node.iter]
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self.bound.setdefault(node.id, []).extend(told.get(node, [None]))
            elif isinstance(node, ast.arg):
                self.bound.setdefault(node.arg, []).append(None)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            full = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
            self.imports[alias.asname or alias.name] = full
            if full.partition(".")[0] == "pdx":
                self.call.flag("unclear", "its code reaches into the box's own")
            if re.fullmatch(r"(os|shutil|subprocess|pathlib)\.\*", full):
                self.call.flag("unclear", f"its code imports {full}")

    def name(self, node: ast.expr) -> str:
        match node:
            case ast.Name():
                return self.imports.get(node.id, node.id)
            case ast.Attribute():
                return f"{self.name(node.value)}.{node.attr}"
            case ast.Call(ast.Name("__import__"), [ast.Constant(str(module))]):
                return module
        return ""

    def read(self) -> None:
        called = {node.func for node in self.nodes if isinstance(node, ast.Call)}
        owners = {node.value for node in self.nodes if isinstance(node, ast.Attribute)}
        for node in self.nodes:
            if isinstance(node, ast.Call):
                self.effect(node)
            elif isinstance(node, ast.Name | ast.Attribute) and node not in called:
                # A function or module that is passed around may be called with anything.
                name = self.name(node)
                module = name in ("os", "shutil", "subprocess") and node not in owners
                risky = name in _FUNCTIONS or name == "open" or _RUNS.fullmatch(name)
                if (module or risky or _OPAQUE.fullmatch(name)) and name not in self.bound:
                    self.call.flag("unclear", f"its code uses {name}")

    def effect(self, node: ast.Call) -> None:
        call, name = self.call, self.name(node.func)
        given = [*node.args, *(keyword.value for keyword in node.keywords)]
        method = node.func.attr if isinstance(node.func, ast.Attribute) else ""
        owner = node.func.value if isinstance(node.func, ast.Attribute) else None
        if _RUNS.fullmatch(name) and given:
            self.runs(node, given[0])
        elif name in _FUNCTIONS:
            for access, argument in zip(_FUNCTIONS[name], given, strict=False):
                call.touch(access, *(v for v in self.values(argument) if v != ":memory:"))
        elif name == "open" or method == "open":
            module = isinstance(owner, ast.Name) and owner.id in self.imports
            of_path = owner is not None and not module
            path, *rest = [*[owner] * of_path, *node.args] or [None]
            modes = [*rest[:1], *(k.value for k in node.keywords if k.arg in ("mode", None))]
            reads = all(re.fullmatch("[rbt]+", v) for mode in modes for v in self.values(mode))
            call.touch("read" if reads else "write", *self.values(path))
        elif method in _METHODS:
            call.touch(_METHODS[method], *self.values(owner))
        elif method in ("rename", "replace") and len(given) == len(node.args) == 1:
            call.touch("wipe", *self.values(owner))
            call.touch("write", *self.values(given[0]))
        elif name == "os.fork" and any(isinstance(n, ast.While) for n in self.nodes):
            call.flag("fork-bomb")
        elif _OPAQUE.fullmatch(name) and name not in ("re.compile", "platform.system"):
            call.flag("unclear", f"its code uses {name}")
            for code in self.values(given[0]) if name in ("exec", "eval") and given else ():
                inspect(call, code, [])
        elif re.search(r"read|load|parse|dotenv", name) and node.args:
            call.mention(*self.values(node.args[0]))
        elif re.match(r"to_(csv|json|parquet)|save", method) and node.args:
            call.touch("write", *filter(known, self.values(node.args[0])))

    def runs(self, node: ast.Call, command: ast.expr) -> None:
        keywords = {keyword.arg: keyword.value for keyword in node.keywords}
        directories = self.values(keywords["cwd"]) if "cwd" in keywords else ["."]
        if {"env", "input", "stdin", "executable", None} & keywords.keys():
            self.call.flag("unclear", "its code sets up another program's surroundings")
        for state in map(self.call.inside, directories):
            if isinstance(command, ast.List | ast.Tuple) and "shell" not in keywords:
                words = [self.values(word) for word in command.elts]
                self.call.run([w[0] if len(w) == 1 else UNKNOWN for w in words], state)
            else:
                for code in self.values(command):
                    self.call.shell(code, state)

    def values(self, node: ast.expr | None, depth: int = 0) -> list[str]:
        """Every string or path that an expression could be."""
        if depth > 6:
            return [UNKNOWN]

        def joined(parts: list[ast.expr], as_path: bool) -> list[str]:
            results = [""]
            for part in parts:
                more = self.values(part, depth + 1)
                results = [os.path.join(a, b) if as_path else a + b for a in results for b in more]
                results = results if len(results) <= 50 else [UNKNOWN]
            return results

        match node:
            case ast.Constant(str(text)):
                return [text]
            case ast.Name() if 0 < len(self.bound.get(node.id, ())) <= 8:
                return [v for bound in self.bound[node.id] for v in self.values(bound, depth + 1)]
            case ast.BinOp(left, ast.Div() | ast.Add() as operator, right):
                return joined([left, right], isinstance(operator, ast.Div))
            case ast.JoinedStr():
                return joined(node.values, False)
            case ast.FormattedValue():
                return self.values(node.value, depth + 1)
            case ast.Attribute() if self.name(node) == "sys.executable":
                return ["python"]
            case ast.Subscript(owner, ast.Constant(key)):
                if self.name(owner) == "os.environ" and isinstance(key, str):
                    return [self.call.state.get(key)]
                if self.name(owner) == "sys.argv" and isinstance(key, int) and key > 0:
                    return self.arguments[key - 1 : key] or [UNKNOWN]
            case ast.Call():
                name = self.name(node.func)
                owner_of = [node.func.value] if isinstance(node.func, ast.Attribute) else []
                home = self.call.state.get("HOME")
                if _PATH_MAKERS.fullmatch(name) or name == "sorted":
                    return [path or "." for path in joined(node.args, True)]
                if name.endswith(".expanduser"):
                    return [
                        re.sub("^~", lambda _: home, p) for p in joined(node.args or owner_of, True)
                    ]
                if name.endswith((".glob", ".rglob")):
                    parts = node.args if name == "glob.glob" else owner_of + node.args
                    return [re.sub(r"\*+", SOME, path) for path in joined(parts, True)]
                if name.endswith(".resolve"):
                    return joined(owner_of, True)
                return [
                    {"pathlib.Path.home": home, "pathlib.Path.cwd": ".", "os.getcwd": "."}.get(
                        name, UNKNOWN
                    )
                ]
        return [UNKNOWN]
