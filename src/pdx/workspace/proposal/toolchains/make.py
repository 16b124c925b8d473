"""A Makefile, read as text: even `make -n` runs parts of one."""

import re

from pdx.workspace.proposal import vacuous
from pdx.workspace.proposal.toolchains.plan import Plan
from pdx.workspace.proposal.tree import Tree

_RULE = re.compile(r"(?m)^([^\s:=#][^:=#\n]*)::?(?![:=])([^\n]*)\n((?:\t.*\n|#.*\n|\n)*)")


def plan(tree: Tree, tested_otherwise: bool = False) -> Plan | None:
    if not (name := tree.first("GNUmakefile", "makefile", "Makefile")):
        return None
    text = tree.text(name).replace("\\\n", " ") + "\n"
    found = Plan("make")
    # Beside another language's tests, `check` is as often a linter.
    for target in ("test", "tests") if tested_otherwise else ("test", "tests", "check"):
        rules = [rule for rule in _RULE.finditer(text) if target in rule[1].split()]
        if any(_can_fail(rule[2], rule[3]) for rule in rules):
            found.check.append(f"make {target}")
            break
        if rules:
            found.notes.append(f"`make {target}` runs no tests, or cannot fail.")
    return found


def _can_fail(after_colon: str, recipe: str) -> bool:
    needs, _, inline = after_colon.partition("#")[0].partition(";")
    steps = [step.strip().lstrip("@+") for step in (inline, *recipe.split("\n"))]
    # make ignores the failure of a step that starts with a dash.
    steps = [step for step in steps if step and not step.startswith(("#", "-"))]
    return bool(needs.strip()) or not all(map(vacuous.tests_nothing, steps))
