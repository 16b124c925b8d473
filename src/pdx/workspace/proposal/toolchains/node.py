"""JavaScript, with npm, pnpm or yarn."""

import re
import shutil
from collections.abc import Mapping
from posixpath import normpath
from typing import Any

from pdx.workspace import git
from pdx.workspace.proposal import vacuous
from pdx.workspace.proposal.toolchains.plan import Plan
from pdx.workspace.proposal.tree import Tree, table

_LOCK_FILES = {
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
}
# With a lock file and without one. Neither writes it.
_INSTALL = {
    "npm": ("ci", "install --no-package-lock"),
    "pnpm": ("install --frozen-lockfile", "install --no-lockfile"),
    "yarn": ("install --frozen-lockfile", "install --no-lockfile"),
    "berry": ("install --immutable", "install --no-immutable"),
}
_EVERY_WORKSPACE = {
    "npm": "test --workspaces --if-present",
    "pnpm": "--recursive test",
    "yarn": "workspaces run test",
    "berry": "workspaces foreach --all run test",
}
_TEST_SCRIPTS = ("test", "test:ci", "test:unit")
_TYPE_SCRIPTS = ("typecheck", "type-check", "check-types")
_NEVER_ENDS = re.compile(r"--watch(All)?(\s|$|=true)")
# Outside CI these watch for changes, or write a missing snapshot and pass.
_WANTS_CI = re.compile(r"\b(jest|vitest|react-scripts)\b")


def plan(tree: Tree) -> Plan | None:
    if not tree.first("package.json"):
        return None
    package = tree.data("package.json")
    declared, _, version = str(package.get("packageManager", "")).partition("@")
    locked = [tool for tool, names in _LOCK_FILES.items() if tree.first(*names)]
    tool = declared if declared in _LOCK_FILES else next(iter(locked), "npm")
    modern = version[:2] not in ("", "1.") or "__metadata:" in tree.text("yarn.lock")
    dialect = "berry" if tool == "yarn" and modern else tool
    program = f"corepack {tool}" if not shutil.which(tool) and shutil.which("corepack") else tool

    found = Plan(tool, [f"{program} {_INSTALL[dialect][tool not in locked]}"])
    if dialect == "berry":
        found.drop(tree, "yarn.lock")
    if tool != "npm" or any(key.lower().endswith(("dependencies", "spaces")) for key in package):
        found.hide(tree, "node_modules")
    scripts = {name: str(line) for name, line in table(package, "scripts").items()}
    if tests := _tests(tree, package, scripts, dialect, found.notes):
        first = [name for name in _TYPE_SCRIPTS if name in scripts][:1]
        first = ["build", *first] if _needs_build(tree, package, scripts) else first
        as_ci = "env CI=true " if _WANTS_CI.search(str(package)) else ""
        found.check = [*(f"{program} run {name}" for name in first), f"{as_ci}{program} {tests}"]
    if "husky" in str(scripts) and not git.ask(tree.repo, "config", "core.hooksPath"):
        found.notes.append("Installing runs husky, which sets core.hooksPath for the whole repo.")
    return found


def _tests(
    tree: Tree,
    package: Mapping[str, Any],
    scripts: Mapping[str, str],
    dialect: str,
    notes: list[str],
) -> str | None:
    for name in (name for name in _TEST_SCRIPTS if name in scripts):
        if vacuous.tests_nothing(scripts[name]):
            notes.append(f"The `{name}` script runs no tests, or cannot fail: {scripts[name]}")
        elif _NEVER_ENDS.search(scripts[name]):
            notes.append(f"The `{name}` script never ends: {scripts[name]}")
        else:
            return "test" if name == "test" else f"run {name}"
    if "workspaces" in package or tree.first("pnpm-workspace.yaml"):
        for member in tree.matching(r"^[^/]+/([^/]+/)?package\.json$"):
            if not vacuous.tests_nothing(str(table(tree.data(member), "scripts").get("test", ""))):
                return _EVERY_WORKSPACE[dialect]
    return None


def _needs_build(tree: Tree, package: Mapping[str, Any], scripts: Mapping[str, str]) -> bool:
    """Tests may load the package by its entry point, which a clean checkout lacks until built."""
    entry = normpath(str(package.get("main", "index.js")))
    built = "main" in package and not tree.first(entry, f"{entry}.js", f"{entry}/index.js")
    builds_itself = "build" in scripts.get("pretest", "") + scripts.get("test", "")
    return built and "build" in scripts and not builds_itself
