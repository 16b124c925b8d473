"""Python, with uv, poetry or pip. Each checkout gets a virtualenv of its own."""

import re
import shutil
from collections.abc import Mapping
from shlex import quote
from typing import Any

from pdx.workspace.proposal.toolchains.plan import Plan
from pdx.workspace.proposal.tree import Tree, table

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py")
_USUAL_TESTS = r"(^|/)(test_[^/]*|[^/]*_test)\.py$"
# pytest collects these only when it is given their names, or told to by `python_files`.
_OTHER_TESTS = r"^([^/]+/)?tests?\.py$"
_PYTEST_CONFIGS = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")
_FOR_TESTS = ("test", "tests", "testing")
_TEST_REQUIREMENTS = [
    pattern.format(name)
    for name in (*_FOR_TESTS, "dev")
    for pattern in (
        *("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt"),
        *("{}_requirements.txt", "requirements/{}.txt", "{}/requirements.txt"),
    )
]
_PYTHON = ".venv/bin/python"


def plan(tree: Tree) -> Plan | None:
    if not tree.first(*_MANIFESTS) and not tree.matching(r"^(tests?/)?test_[^/]*\.py$"):
        return None
    project = tree.data("pyproject.toml")
    uses_poetry = tree.first("poetry.lock") or table(project, "tool", "poetry", "dependencies")
    wanted = "uv" if tree.first("uv.lock") else "poetry" if uses_poetry else "pip"
    tool = wanted if wanted != "pip" and shutil.which(wanted) else "pip"
    found = {"uv": _uv, "poetry": _poetry, "pip": _pip}[tool](tree, project)
    if tool != wanted:
        found.notes.append(f"{wanted} is not on PATH, so pip stands in, without the lock file.")
    found.inside = ". .venv/bin/activate && "
    if _is_package(tree, project) and _uses_setuptools(project) and tool != "poetry":
        _hide_egg_info(tree, found)
    if runner := _runner(tree):
        # -B, or an agent that runs the check would leave bytecode for git to find.
        quiet = "" if tree.ignores("__pycache__/a.pyc") else " -B"
        loose = not _is_package(tree, project) and tree.matching(r"^src/.*\.py$")
        found.check.append(f"{'env PYTHONPATH=src ' if loose else ''}{_PYTHON}{quiet} {runner}")
    return found


def _uv(tree: Tree, project: Mapping[str, Any]) -> Plan:
    groups, extras = table(project, "dependency-groups"), _extras(tree, project)
    flags = ["--all-packages"] if table(project, "tool", "uv", "workspace") else []
    flags += [f"--group {quote(name)}" for name in _for_tests(groups) if name != "dev"]
    flags += [f"--extra {quote(name)}" for name in _for_tests(extras)]
    # --frozen never rewrites the lock file.
    found = Plan("uv", [" ".join(["uv sync --frozen", *flags])])
    if not re.search(r'(?m)^name = "pytest"', tree.text("uv.lock")):
        found.setup.append(f"uv pip install --python {_PYTHON} pytest")
    return found


def _poetry(tree: Tree, project: Mapping[str, Any]) -> Plan:
    groups = table(project, "tool", "poetry", "group")
    optional = [name for name in _for_tests(groups) if table(groups, name).get("optional")]
    flags = [f"--with {quote(name)}" for name in optional]
    extras = _extras(tree, project) | table(project, "tool", "poetry", "extras")
    flags += [f"--extras {quote(name)}" for name in _for_tests(extras)]
    # Left alone, poetry fills an active virtualenv, or leaves one in its cache for each checkout.
    own = "env -u VIRTUAL_ENV POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true"
    found = Plan("poetry", [" ".join([own, "poetry install", *flags])])
    declared = [extras, table(project, "tool", "poetry"), table(project, "dependency-groups")]
    if "pytest" not in str(declared):
        found.setup.append(f"{_PYTHON} -m pip install pytest")
    found.drop(tree, "poetry.lock")
    return found


def _pip(tree: Tree, project: Mapping[str, Any]) -> Plan:
    found = Plan("pip", ["python3 -m venv .venv"])
    found.hide(tree, ".venv")
    wanted = []
    if _is_package(tree, project):
        extras = ",".join(_for_tests(_extras(tree, project)))
        # Editable, so that an agent's own test runs see her edits.
        wanted.append("-e " + quote(f".[{extras}]" if extras else "."))
    files = (tree.first("requirements.txt"), tree.first(*_TEST_REQUIREMENTS))
    wanted += [f"-r {name}" for name in files if name]
    if groups := _for_tests(table(project, "dependency-groups")):
        found.setup.append(f"{_PYTHON} -m pip install -q 'pip>=25.1'")
        wanted += [f"--group {quote(name)}" for name in groups]
    found.setup.append(" ".join([f"{_PYTHON} -m pip install -q", *wanted, "pytest"]))
    return found


def _runner(tree: Tree) -> str | None:
    """pytest also runs unittest's tests, and unlike unittest it fails when it finds none."""
    config = "\n".join(map(tree.text, _PYTEST_CONFIGS))
    usual, others = tree.matching(_USUAL_TESTS), tree.matching(_OTHER_TESTS)
    if tree.first("manage.py") and "DJANGO_SETTINGS_MODULE" not in config:
        return "manage.py test --noinput" if usual or others else None
    if usual or "python_files" in config or "--doctest" in config:
        return "-m pytest"
    return " ".join(["-m pytest", *(quote(f"./{name}") for name in others)]) if others else None


def _is_package(tree: Tree, project: Mapping[str, Any]) -> bool:
    if table(project, "tool", "uv").get("package") is False:
        return False
    return bool(tree.first("setup.py") or project.keys() & {"project", "build-system"})


def _uses_setuptools(project: Mapping[str, Any]) -> bool:
    return "setuptools" in str(table(project, "build-system").get("build-backend", "setuptools"))


def _hide_egg_info(tree: Tree, found: Plan) -> None:
    if not tree.ignores("a.egg-info/PKG-INFO"):
        found.setup.append(
            "for d in *.egg-info */*.egg-info; do"
            ' if [ -d "$d" ]; then echo \'*\' > "$d/.gitignore"; fi; done'
        )
        found.explain("*.egg-info")


def _extras(tree: Tree, project: Mapping[str, Any]) -> dict[str, Any]:
    _, _, in_cfg = tree.text("setup.cfg").partition("[options.extras_require]")
    _, _, in_code = tree.text("setup.py").partition("extras_require")
    names = re.findall(r"(?m)^(\w+) *=", in_cfg.partition("\n[")[0])
    names += re.findall(r"""["'](\w+)["']\s*:""", in_code)
    return dict.fromkeys(names) | table(project, "project", "optional-dependencies")


def _for_tests(groups: Mapping[str, Any]) -> list[str]:
    """Those that tests need. `dev` is a last resort, since it often holds much else."""
    named = [name for name in _FOR_TESTS if name in groups]
    holding = [name for name, packages in groups.items() if "pytest" in str(packages)]
    return named or (["dev"] if "dev" in (holding or groups) else holding[:1])
