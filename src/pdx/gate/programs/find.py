"""`find` and `fd`: what they could match, and what they then do to it."""

import fnmatch
import os
import re
from itertools import takewhile

from pdx.gate.call import Call, options
from pdx.gate.programs.registry import knows
from pdx.gate.shell.state import SOME, UNKNOWN, known
from pdx.gate.situation import within

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_NAMES = ("-name", "-iname", "-path", "-ipath", "-wholename")
_NARROWS = ("-empty", "-regex", "-iregex", "-lname", "-xtype")
_THINS = ("-mtime", "-mmin", "-atime", "-ctime", "-newer", "-size", "-user", "-perm")


@knows("find")
def _find(call: Call) -> None:
    args = [arg for arg in call.args if arg not in ("-H", "-L", "-P", "-E", "--")]
    roots = list(takewhile(lambda arg: not arg.startswith(("-", "(", "!")), args))
    tests: list[str] = []
    commands = []
    rest = iter(args[len(roots) :])
    for arg in rest:
        if arg in _RUNS:
            commands.append(list(takewhile(lambda word: word not in (";", "+"), rest)))
        elif arg.startswith(("-fprint", "-fls")):
            call.touch("write", next(rest, ""))
        else:
            tests.append(arg)
    if any(
        not known(word) and before[:1] != "-"
        for before, word in zip(["", *args], args, strict=False)
    ):
        call.flag("unclear", "its arguments are not known yet")
    names = _names(tests)
    removes = "-delete" in tests or any(command[:1] == ["rm"] for command in commands)
    if removes and not names and set(tests) & set(_THINS):
        call.flag("discard", "it picks files by their age, size or owner, not by name")
        names = [SOME]
    matches = _matches(call, roots or ["."], names)
    if "-delete" in tests:
        call.touch("wipe", *matches)
    for command in commands:
        _each(call, command, matches, whole_trees=not names)
    call.output = UNKNOWN if commands or "-printf" in tests else "\n".join(matches)


def _names(tests: list[str]) -> list[str]:
    """Patterns, one of which every match fits. Empty if a match could be anything."""
    names: list[str] = []
    branches: list[list[str]] = [[]]
    for word in tests:
        if word in ("-o", "-or", ","):
            branches.append([])
        else:
            branches[-1].append(word)
    for branch in branches:
        found = [
            (".git" if "/.git/" in value else os.path.basename(value))
            if test in _NAMES
            else f"{SOME}.{SOME}"
            for before, test, value in zip(["", *branch], branch, [*branch[1:], ""], strict=False)
            if before not in ("!", "-not")
            and (test in _NARROWS or (test in _NAMES and re.search(r"[^*?./]", value)))
        ]
        if not found and "-prune" not in branch:
            return []
        names += found if "-prune" not in branch or len(branches) == 1 else []
    return names


def _matches(call: Call, roots: list[str], names: list[str]) -> list[str]:
    matches = []
    for root in roots:
        # `.env*` also fits `.env` itself.
        fits = {re.sub(r"\*+", SOME, name) for name in names} | {
            n.rstrip("*") for n in names if n.startswith(".e")
        }
        matches += [os.path.join(root, name) for name in sorted(fits)] or [root]
        if any(fnmatch.fnmatch(".git", name.lower()) and name != "*" for name in names):
            matches.append(os.path.join(root, ".git"))
        # A match may lie at any depth, and so in a skill.
        if skill := call.where.skill_under(call.resolve(root)):
            matches += [os.path.join(skill, name) for name in sorted(fits)]
        if within(call.where.home, call.resolve(root)):
            matches.append(os.path.join(root, UNKNOWN))
    return matches


def _each(call: Call, command: list[str], matches: list[str], whole_trees: bool) -> None:
    for match in matches:
        call.run(call.inquiry.budget.replace(command, "{}", match))
        if whole_trees and os.path.basename("".join(command[:1])) in ("rm", "shred", "unlink"):
            call.touch("wipe", match)
        elif whole_trees:
            call.run(call.inquiry.budget.replace(command, "{}", os.path.join(match, SOME)))


@knows("fd fdfind")
def _fd(call: Call) -> None:
    runs = ("-x", "-X", "--exec", "--exec-batch")
    own = list(takewhile(lambda arg: arg not in runs, call.args))
    parsed = options(own, "-e -t -d -E --extension --type --max-depth --exclude")
    narrow = parsed.has("-e --extension") or re.search(r"\w", "".join(parsed.operands[:1]))
    matches = _matches(call, parsed.operands[1:] or ["."], [SOME] if narrow else [])
    if command := call.args[len(own) + 1 :]:
        command += [] if any("{}" in word for word in command) else ["{}"]
        _each(call, command, matches, whole_trees=not narrow)
    else:
        call.output = "\n".join(matches)
