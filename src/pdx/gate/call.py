"""One program about to run, and what the code that knows that program can say about it."""

import os
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from pdx.gate import places
from pdx.gate.budget import Budget, past
from pdx.gate.disk import Disk
from pdx.gate.findings import Finding
from pdx.gate.places import Access
from pdx.gate.probes import Probes
from pdx.gate.shell import zsh
from pdx.gate.shell.state import ELSEWHERE, SOME, TOOLCHAIN, UNKNOWN, State, exact, known
from pdx.gate.shell.syntax import Function
from pdx.gate.shell.words import PIPE
from pdx.gate.situation import Situation, within
from pdx.gate.withholding import local_only

_MOST_WRAPPERS = 30
_BEFORE_A_PATH = re.compile(r"^([\w-]+=|-[A-Za-z](?=[/.]))?(@|file://)?")


class Inquiry(ABC):
    """What has been found in one tool call so far, and what the call will have done by then."""

    def __init__(self, where: Situation) -> None:
        self.where = where
        self.findings: list[Finding] = []
        self.written: dict[str, str] = {}
        self.links: dict[str, str] = {}
        self.made: set[str] = set()
        # Checkouts that the call makes, each with the git dir that holds its settings.
        self.repositories: dict[str, str] = {}
        # The names of the containers that the call starts.
        self.containers: list[str] = []
        self.scripts: set[str] = set()
        self.functions: dict[str, list[Function]] = {}
        self.uncalled: list[tuple[Function, State]] = []
        # States in which a loop or a function may have been left early.
        self.jumps: list[State] = []
        self.downloads = False
        # Whether the code being read is a script on disk rather than the call's own text.
        self.in_script = False
        self.steps = 0
        self.budget = Budget(where.limits)
        self.disk = Disk()
        self.probes = Probes(where.env, where.confinement)

    def kept(self, text: str) -> str:
        """Output can double at each step, so past a point it is no longer followed."""
        return text if len(text) <= self.where.limits.gate_text_bytes else UNKNOWN

    @abstractmethod
    def script(self, code: str, state: State, stdin: str) -> tuple[list[State], str]: ...

    @abstractmethod
    def program(self, call: "Call") -> None: ...


@dataclass(frozen=True)
class Options:
    flags: dict[str, list[str]]
    operands: list[str]

    def has(self, names: str) -> bool:
        return any(name in self.flags for name in names.split())

    def values(self, names: str) -> list[str]:
        return [value for name in names.split() for value in self.flags.get(name, ())]


def options(args: list[str], valued: str = "", *, stop: bool = False) -> Options:
    """Split as getopt does. `valued` flags take a value; `stop` ends at the first operand."""
    takes = valued.split()
    flags: dict[str, list[str]] = {}
    operands: list[str] = []
    rest = iter(args)
    for arg in rest:
        if arg == "--":
            operands += rest
        elif not arg.startswith("-") or arg == "-":
            operands += [arg, *rest] if stop else [arg]
        elif arg.startswith("--") or arg in takes:
            name, equals, value = arg.partition("=")
            taken = [value] if equals else [next(rest, "")] if name in takes else []
            flags.setdefault(name, []).extend(taken)
        else:
            for index, letter in enumerate(arg[1:], 2):
                found = flags.setdefault(f"-{letter}", [])
                if f"-{letter}" in takes:
                    found.append(arg[index:] or next(rest, ""))
                    break
    return Options(flags, operands)


@dataclass
class Call:
    inquiry: Inquiry
    argv: list[str]
    state: State
    stdin: str
    wrappers: tuple[str, ...] = ()
    # A package manager runs it, so it is one of the project's own tools.
    from_project: bool = False
    # The name that the tables know it by: `python` for `python3.12`.
    name: str = ""
    output: str = UNKNOWN
    # Set by a builtin: the states that the shell can be in afterwards.
    ends: list[State] | None = field(default=None)
    # It runs a script of one of the role's skills.
    from_skill: bool = False
    # The code in another language that it runs, once that is being read.
    code: str = ""

    @property
    def where(self) -> Situation:
        return self.inquiry.where

    @property
    def args(self) -> list[str]:
        return self.argv[1:]

    @cached_property
    def commands(self) -> tuple[str, ...]:
        typed = [*map(os.path.basename, self.argv[:1]), *self.args]
        return (*self.wrappers, " ".join(typed)) if typed else ()

    def flag(self, rule: str, detail: str = "", escapes: bool = False) -> None:
        code = self.code or self.stdin
        self.inquiry.findings.append(
            Finding(rule, detail, self.commands, code=code, escapes=escapes)
        )

    def resolve(self, spelling: str, follow: bool = True) -> str:
        """The real path. Without `follow`, a link in last place is itself the thing meant."""
        self.inquiry.budget.check()
        path = os.path.join(self.state.cwd, spelling)
        if not known(path) or "\0" in path or re.search(r"/proc/[^/]+/(cwd|fd|task)/", path + "/"):
            return UNKNOWN
        if path.startswith(ELSEWHERE) and (".." in path.split("/") or not within(path, TOOLCHAIN)):
            return UNKNOWN
        if places.STREAMS.fullmatch(os.path.normpath(path)):
            return os.path.normpath(path)
        head, tail = os.path.split(path)
        if not follow and tail not in ("", ".", ".."):
            path = os.path.join(self.resolve(head), tail)
            if path in self.inquiry.links or os.path.islink(path):
                return path
        if not self.inquiry.links:
            return self.inquiry.disk.real(path)
        real = "/"
        for part in path.split("/"):
            real = self.inquiry.disk.real(os.path.join(real, part))
            real = self.inquiry.links.get(real, real)
        return real

    def touch(self, access: Access, *spellings: str, in_passing: bool = False) -> None:
        for spelling in spellings:
            if not spelling or spelling.startswith(PIPE):
                continue
            if access == "wipe":
                # All of a directory's contents is as good as the directory.
                spelling = re.sub(r"(^|/)\*[*/]*$", r"\1.", spelling)
            path = self.resolve(spelling, follow=access not in ("delete", "wipe"))
            rule = places.rule_for(path, access, self.where) if known(path) else "unclear"
            writes = access not in places.READS
            if not writes and known(path) and self._is_named_as_credential(spelling, path):
                rule = "credentials"
            detail = path if known(path) else f"the path {spelling} is not known yet"
            found = Finding(rule, detail, self.commands, path, writes, in_passing=in_passing)
            self.inquiry.findings.append(found)
            # A file tool takes no step, and no shell reads its path.
            if writes and self.inquiry.steps and zsh.expands(spelling):
                self.flag("unclear", f"zsh and bash take {spelling} for different paths")

    def _is_named_as_credential(self, spelling: str, path: str) -> bool:
        """A link with a credential's name is one, wherever it points, and so is all beyond it."""
        typed = os.path.normpath(os.path.join(self.state.cwd, spelling))
        names = {typed, self.resolve(spelling, follow=False)} - {path}
        return any(places.rule_for(name, "read", self.where) == "credentials" for name in names)

    def mention(self, *args: str) -> None:
        """Arguments that may be files to read, such as `FILE`, `--flag=FILE` or `@FILE`."""
        for arg in args:
            path = re.sub(r"^(-[\w-]+=|[\w-]+=)?(@|file://)?", "", arg)
            if not known(path + self.state.cwd) or re.search(r"\s|://|^-", path):
                continue
            # A bare word such as `credentials` or `cache.key` is a file only if it exists.
            if "/" in path or path.startswith(".env") or os.path.lexists(self.resolve(path)):
                self.touch("read", path)

    def keep_from_local_only(self) -> None:
        """Any program may show what is in its directory, or in one that it is given."""
        # The box's own commands withhold for themselves, and may queue work in such a repo.
        name = os.path.basename(self.argv[0])
        words = () if name in ("pdx", "pithos") else self.args
        spelt = (self.resolve(_BEFORE_A_PATH.sub("", word)) for word in words)
        paths = [path for path in spelt if known(path) and os.path.lexists(path)]
        walks = local_only.lists_a_tree(name, self.args)
        self.lists(".", whole_tree=walks and not paths)
        for path in paths:
            self.lists(path, whole_tree=walks)

    def lists(self, spelling: str, whole_tree: bool) -> None:
        """The names of a local-only repo's files are its text too."""
        path = self.resolve(spelling)
        if known(path) and local_only.bars(self.where, path, whole_tree):
            self.inquiry.findings.append(Finding(local_only.RULE, path, self.commands, path))

    def needs_all_arguments(self) -> None:
        """For a program where any argument could be the one that says what it touches."""
        if any(arg.startswith(UNKNOWN) for arg in self.args):
            self.flag("unclear", "its arguments are not known yet")

    def contents(self, spelling: str) -> str:
        """What reading a file gives, if this same call put it there or it holds a process id."""
        if spelling.startswith(PIPE):
            return spelling.removeprefix(PIPE)
        if spelling in ("-", "/dev/stdin", "/dev/fd/0"):
            return self.stdin
        if spelling == "/dev/null":
            return ""
        path = self.resolve(spelling)
        if path in self.inquiry.written:
            return self.inquiry.written[path]
        return UNKNOWN if self.where.confinement else _pid_in(path)

    def run(
        self, argv: list[str], state: State | None = None, from_project: bool = False
    ) -> "Call":
        """Judge the program that this one runs."""
        self.inquiry.budget.check()
        inner = Call(
            self.inquiry, argv, state or self.state, self.stdin, self.commands, from_project
        )
        if len(self.wrappers) > _MOST_WRAPPERS:
            self.flag("unclear", past(f"{_MOST_WRAPPERS} wrappers"), escapes=True)
        elif argv:
            self.inquiry.program(inner)
            self.output = inner.output
        return inner

    def shell(self, code: str, state: State | None = None, stdin: str | None = None) -> list[State]:
        """Judge the shell code that this program runs."""
        if not exact(code):
            self.unseen_code(harmless=known(code) and not code.strip().startswith(SOME))
        fed = self.stdin if stdin is None else stdin
        ends, self.output = self.inquiry.script(code, state or self.state, fed)
        return ends

    def unseen_code(self, harmless: bool = False) -> None:
        if not harmless:
            fetched = self.inquiry.downloads and not self.inquiry.in_script
            rule = "download-to-shell" if fetched else "unclear"
            self.flag(rule, "the code that it runs is not known yet")

    def inside(self, *directories: str) -> State:
        """This call's state, in another directory."""
        call = self
        for directory in directories:
            call = replace(call, state=replace(call.state, cwd=call.resolve(directory)))
        return call.state


def _pid_in(path: str) -> str:
    if "pid" in os.path.basename(path).lower() and os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            if re.fullmatch(rb"[1-9]\d{0,8}\n?", text := file.read(16)):
                return text.decode()
    return UNKNOWN
