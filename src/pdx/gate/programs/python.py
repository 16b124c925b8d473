"""Python that is given on a command line or in a heredoc."""

import ast
import os
import re
import warnings

from pdx.gate.budget import too_deep
from pdx.gate.call import Call
from pdx.gate.places import Access
from pdx.gate.programs.builtins import assign
from pdx.gate.programs.python_values import Values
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


def inspect(call: Call, code: str, arguments: list[str]) -> None:
    call.code = code
    if not known(code):
        call.unseen_code()
        return
    call.inquiry.budget.fits_code(code)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code.replace(SOME, "0"))
    except MemoryError:
        # This is how Python's parser refuses absurd nesting.
        raise too_deep() from None
    except (SyntaxError, ValueError):
        call.flag("unclear", "its code is not valid Python")
        return
    _Reader(call, tree, arguments).read()


class _Reader:
    def __init__(self, call: Call, tree: ast.AST, arguments: list[str]) -> None:
        self.call = call
        self.nodes = list(ast.walk(tree))
        self.known = Values(self.nodes, call.state, arguments, call.inquiry.budget)
        self.name, self.values = self.known.name, self.known.of

    def read(self) -> None:
        for imported in self.known.imports.values():
            if re.fullmatch(r"pdx(\..*)?|.*\.\*", imported):
                self.call.flag("unclear", f"its code imports {imported}")
        called = {node.func for node in self.nodes if isinstance(node, ast.Call)}
        owners = {node.value for node in self.nodes if isinstance(node, ast.Attribute)}
        for node in self.nodes:
            if isinstance(node, ast.Call):
                self.effect(node)
            elif isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
                for variable in (
                    self.values(node.slice) if self.name(node.value) == "os.environ" else ()
                ):
                    self.call.state = assign(self.call, variable, UNKNOWN)
            elif isinstance(node, ast.Name | ast.Attribute) and node not in called:
                # A function or module that is passed around may be called with anything.
                name = self.name(node)
                module = name in ("os", "shutil", "subprocess") and node not in owners
                risky = name in _FUNCTIONS or name == "open" or _RUNS.fullmatch(name)
                if (module or risky or _OPAQUE.fullmatch(name)) and name not in self.known.bound:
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
                paths = [re.sub(r"^file:|\?.*", "", v) for v in self.values(argument)]
                call.touch(access, *(path for path in paths if path != ":memory:"))
                if access == "wipe" and any(os.path.basename(path) == SOME for path in paths):
                    call.flag("unclear", "its code deletes whatever it finds")
        elif name == "open" or method == "open":
            module = isinstance(owner, ast.Name) and owner.id in self.known.imports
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
        elif (
            len(node.args) > 1
            and {"w", "a", "wb"} & set(self.values(node.args[1])[:1])
            and re.search("File", name)
        ):
            call.touch("write", *filter(known, self.values(node.args[0])))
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
                # A list that is built elsewhere may have been changed since.
                listed = any(isinstance(other, ast.List | ast.Tuple) for other in self.nodes)
                if listed and not isinstance(command, ast.Constant | ast.JoinedStr):
                    self.call.flag("unclear", "its code builds the command that it runs")
                for code in self.values(command):
                    self.call.shell(code, state)
