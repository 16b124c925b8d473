"""What a repo's own files say about setting it up and checking it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from pdx.workspace.proposal import lines
from pdx.workspace.proposal.toolchains import compiled, make, node, python
from pdx.workspace.proposal.toolchains.plan import Plan
from pdx.workspace.proposal.tree import Tree

_LANGUAGES = (python.plan, node.plan, compiled.cargo, compiled.go)
_PYTHON_TOOLS = ("pip", "uv", "poetry")
_NOT_THE_PROJECT = re.compile(r"\..*|docs?|examples?|samples?|vendor|third.party|node_modules")
# Not those for production, which no agent should be handed.
_LOCAL_FILES = (
    *(".env", ".env.local", ".env.test", ".env.test.local"),
    *(".env.development", ".env.development.local"),
)


@dataclass(frozen=True)
class Detected:
    tools: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    check: tuple[str, ...] = ()
    # The languages' own test commands, when a Makefile's was preferred.
    other_check: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def detect(tree: Tree) -> Detected:
    plans = _plans(tree)
    made = make.plan(tree, tested_otherwise=any(plan.check for plan in plans))
    if not any(plan.check for plan in (*plans, made) if plan):
        plans += [plan for folder in _folders(tree) for plan in _plans_in(tree, folder)]
    if not (made and made.check) and any(plan.check for plan in plans):
        # Such as a requirements.txt for the docs of a Node project.
        plans = [plan for plan in plans if plan.check or plan.tool not in _PYTHON_TOOLS]
    setup = _joined([plan.setup for plan in plans])
    check = _joined([plan.check for plan in plans])
    other: tuple[str, ...] = ()
    if made and made.check:
        inside = "".join(plan.inside for plan in plans)
        check, other = lines.argv(inside + made.check[0]), check
    used = [*plans, made] if made else plans
    tools = dict.fromkeys(plan.tool for plan in used if plan.setup or plan.check)
    notes = dict.fromkeys(note for plan in used for note in plan.notes)
    return Detected(tuple(tools), setup, check, other, tuple(notes))


def local_files(tree: Tree, checkout: Path) -> tuple[str, ...]:
    """Settings that the person's checkout has, and that a new one would lack."""
    folders = ("", *(f"{name}/" for name in _folders(tree) if re.fullmatch(r"\w[\w.-]*", name)))
    names = (folder + name for folder in folders for name in _LOCAL_FILES)
    here = (name for name in names if (checkout / name).is_file() and not tree.first(name))
    return tuple(filter(tree.ignores, here))


def _plans(tree: Tree) -> list[Plan]:
    return [plan for language in _LANGUAGES if (plan := language(tree))]


def _plans_in(tree: Tree, folder: str) -> list[Plan]:
    """For a repo that keeps its projects in folders, such as backend and frontend."""

    def there(steps: list[str]) -> list[str]:
        return [f"(cd {quote(f'./{folder}')} && {' && '.join(steps)})"] if steps else []

    plans = (plan for plan in _plans(tree.under(folder)) if plan.check)
    return [Plan(plan.tool, there(plan.setup), there(plan.check), "", plan.notes) for plan in plans]


def _folders(tree: Tree) -> list[str]:
    found = {name.partition("/")[0] for name in tree.names if "/" in name}
    return sorted(name for name in found if not _NOT_THE_PROJECT.fullmatch(name))


def _joined(steps: Sequence[list[str]]) -> tuple[str, ...]:
    return lines.argv(" && ".join(step for each in steps for step in each))
