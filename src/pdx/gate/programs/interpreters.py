"""Code that is handed to another language. Python is parsed; the rest are searched for effects."""

import re
from dataclasses import dataclass

from pdx.gate.call import Call, options
from pdx.gate.programs import development, packages, python, shells
from pdx.gate.programs.registry import always, knows
from pdx.gate.shell.state import known


@dataclass(frozen=True)
class Language:
    # The flags that take code, and the others that take a value.
    code: str
    valued: str = ""
    backticks_run: bool = False


_NODE = Language("-e -p --eval --print", "-r --require --import --loader --input-type")
_LANGUAGES = {
    **dict.fromkeys(("node", "nodejs", "tsx", "ts-node", "bun", "deno"), _NODE),
    **dict.fromkeys(("lua", "luajit", "rscript", "julia", "elixir", "groovy"), Language("-e -E")),
    "perl": Language("-e -E", "-I -M -F", backticks_run=True),
    "ruby": Language("-e", "-I -r", backticks_run=True),
    "php": Language("-r", "-d -S -t -l", backticks_run=True),
}
_STRING = re.compile(
    r""""((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|`([^`]*)`|(?:qx|%x)[({](.*?)[)}]"""
)
_RUNS = re.compile(
    r"(?i)\b(system2?|(shell_|pcntl_)?exec(ute|sync|file\w*)?|spawn\w*|popen\w*|proc_open|passthru"
    r"|child_process|qx|open3|command|cmd|shell|run)\b|%x"
)
_DELETES = re.compile(r"(?i)\b(rm(dir|tree|_rf?|_f)?(sync)?|remove\w*|unlink\w*|delete|rimraf)\b")
_EFFECTS = re.compile(
    r"(?i)\b(eval|(?-i:Function)|fork|kill|syscall|socket|fsockopen|fetch|https?|net|dgram"
    r"|curl_\w+|LWP|sqlite\w*|f?open\w*|sysopen|write(?!\w*\s*\()\w*|(write|append|copy)\w*file\w*"
    r"|file_put_contents|createWriteStream|(File|IO)\.(bin)?write\w*|FileUtils|rename\w*|cp(sync)?"
    r"|copy|truncate\w*|chmod\w*|chown\w*|(sym)?link(sync)?|chdir|binding|dlopen|constructor"
    r"|homedir|send|vm|instance_eval|globalThis)\b|\b(require|import)\s*\(\s*[^'\"\s]|[)\w]\[['\"]\w*['\"]\s*\+|\]\s*\("
)
_SIMPLE_WRITE = re.compile(
    r"""\b(?:(?:write|append)FileSync|File\.write|file_put_contents)\(\s*(['"])([^'"\\]+)\1\s*,"""
)
_FIRST_ARGUMENT = re.compile(
    r"""[\s(]*(?:['"](?P<path>[^'"]+)['"]|[\w.()'"$]*(?:homedir\(\)|\.home|HOME\}?))\s*(?:[,);]|$)"""
)
_LIVE = re.compile(r"^(`|qx|%x)|[@$#]\{|^.(node:)?(child_process|https?|net|dgram|vm|socket).$")
# What a plain `s/a/b/` replaces is text, whatever words it holds.
_SUBSTITUTION = re.compile(r"\bs([/|#])(?:(?:\\.|(?!\1|[@$#?]\{).)*+\1){2}[gimsx]*(?!\w)")

always("unclear", "pwsh powershell expect tclsh vim vi nvim ex ed emacs nano irb ipython erl")


@knows("python pypy py")
def _python(call: Call) -> None:
    args = call.args
    while args and args[0].startswith("-") and args[0] != "-":
        if found := re.fullmatch(r"-[A-Za-z]*?([cm])(.*)", args[0], re.DOTALL):
            value, *rest = [found[2], *args[1:]] if found[2] else args[1:] or [""]
            if found[1] == "c":
                python.inspect(call, value, rest)
            else:
                _module(call, value, rest)
            return
        args = args[2:] if args[0] in ("-W", "-X") else args[1:]
    if {"-V", "--version"} & set(call.args) and not args:
        return
    code = shells.fresh_code(call, args[0]) if args else call.stdin
    if code is not None:
        python.inspect(call, code, args[1:])
    elif re.search(r"(^|/)(pdx|pithos)$", args[0]):
        call.run(args)
    else:
        _project_script(call, args)


def _module(call: Call, module: str, args: list[str]) -> None:
    if module.partition(".")[0] == "pdx":
        call.flag("identity", "it reaches the box's code without going through its commands")
    elif module == "venv":
        call.touch("wipe" if "--clear" in args else "fill", *options(args, "--prompt").operands)
    elif module in ("timeit", "pdb", "runpy", "code"):
        for code in options(args, "-n -r").operands:
            python.inspect(call, code, [])
    elif module == "http.server":
        call.touch("search", *options(args, "-d --directory").values("-d --directory") or ["."])
    else:
        call.run([module, *args], from_project=True)


def _project_script(call: Call, argv: list[str]) -> None:
    development.outputs(call)
    development.actions(call, argv[:2])
    if argv[1:2] == ["shell"] and call.name == "python":
        # Django's `manage.py shell`
        for code in options(argv, "-c --command").values("-c --command") or [call.stdin]:
            python.inspect(call, code, [])


@knows(" ".join(_LANGUAGES))
def _interpreter(call: Call) -> None:
    name, language = call.name, _LANGUAGES[call.name]
    args = call.args
    if name in ("perl", "ruby"):
        args = [re.sub(r"^(-[lanpw0-9]*i)[.~].*", r"\1", arg) for arg in args]
    elif name in ("bun", "deno") and args and not re.search(r"^-|[./]", args[0]):
        if args[0] != "eval":
            _toolchain(call)
            return
        args = ["-e", *args[1:]]
    args = ["-e" if arg == "-pe" and language is _NODE else arg for arg in args]
    parsed = options(args, f"{language.code} {language.valued}", stop=True)
    codes, files = parsed.values(language.code), parsed.operands
    if codes:
        call.touch(
            "write" if parsed.has("-i") else "read", *files if parsed.has("-i -n -p") else ()
        )
        call.mention(*files)
    elif files and re.match(r"https?://", files[0]):
        call.flag("download-to-shell")
    elif (code := shells.fresh_code(call, files[0]) if files else call.stdin) is not None:
        codes = [code]
    else:
        _project_script(call, files)
    for code in codes:
        _search(call, code, language)


def _toolchain(call: Call) -> None:
    if any(re.match(r"https?://", arg) for arg in call.args) or "-" in call.args:
        call.unseen_code()
    packages.manager(call)


def _search(call: Call, code: str, language: Language) -> None:
    call.inquiry.budget.fits_code(code)
    call.code = code
    if not known(code):
        call.unseen_code()
    if re.search(r"\bfork\b.*\b(while|loop|for)\b|\b(while|loop|for)\b.*\bfork\b", code[:2000]):
        call.flag("fork-bomb")
    strings = ["".join(groups) for groups in _STRING.findall(code)]
    home = call.where.home
    call.mention(
        *(re.sub(r"^(~|(?=/\.))", home, text) for text in strings if "/" in text or "." in text)
    )
    call.touch("write", *(path for _, path in _SIMPLE_WRITE.findall(code)))
    code = _SIMPLE_WRITE.sub("", code)
    if language.backticks_run:
        code = _SUBSTITUTION.sub("", code)
    # Words in a plain string are only text, unless it names a module or holds code.
    bare = _STRING.sub(lambda found: found[0] if _LIVE.search(found[0]) else "''", code)
    if _RUNS.search(bare) or (language.backticks_run and "`" in bare):
        call.flag("unclear", "its code runs other programs")
        commands = [text for text in strings if not text.endswith("child_process")]
        for text in [*commands, " ".join(commands)]:
            call.shell(re.sub(r"\\(['\"\\])", r"\1", text))
    elif _DELETES.search(bare):
        call.flag("unclear", "its code deletes files")
        for found in _DELETES.finditer(code):
            target = _FIRST_ARGUMENT.match(code, found.end())
            call.touch("wipe", *[target["path"] or home] if target else [])
    elif _EFFECTS.search(bare):
        call.flag("unclear", "its code may write files or use the network")
