import json

import pytest

from pdx.domain.errors import Invalid
from pdx.workspace.proposal import detection, lines
from pdx.workspace.proposal.tree import Tree
from tests.support.repos.projects import commit

IGNORED = ".venv/\n__pycache__/\n*.egg-info/\nnode_modules/\n/target\n"
PACKAGE = '[project]\nname = "shop"\n'
TESTS = {"tests/test_cart.py": ""}
PYTEST = ".venv/bin/python -m pytest"
PIP = "python3 -m venv .venv && .venv/bin/python -m pip install -q"
POETRY = (
    "env -u VIRTUAL_ENV POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true "
    "poetry install"
)


def package(test="node --test", scripts=None, **more):
    return {"package.json": json.dumps({"scripts": {"test": test, **(scripts or {})}, **more})}


@pytest.fixture
def tree_of(box, inside, monkeypatch):
    # Detection only asks whether these are installed.
    tools = box.root / "tools"
    tools.mkdir()
    for name in ("uv", "poetry", "npm", "pnpm", "yarn"):
        (tools / name).touch(0o755)
    monkeypatch.setenv("PATH", f"{tools}:{box.env['PATH']}")

    def make(files):
        repo = commit(box, box.repo(), {".gitignore": IGNORED, **files})
        return Tree.at(repo, box.git(repo, "rev-parse", "HEAD"))

    return make


PROJECTS = {
    "make": ({"Makefile": "all test: build\n\t./run\n"}, "", "make test"),
    "GNU make": ({"Makefile": "check:\n\t./run\n"}, "", "make check"),
    "pip, with an extra": (
        {"pyproject.toml": f"{PACKAGE}optional-dependencies = {{test = [], docs = []}}", **TESTS},
        f"{PIP} -e '.[test]' pytest",
        PYTEST,
    ),
    "pip, with setup.cfg": (
        {"setup.py": "", "setup.cfg": "[options.extras_require]\ntesting =\n  mock\n", **TESTS},
        f"{PIP} -e '.[testing]' pytest",
        PYTEST,
    ),
    "pip, with a group": (
        {"pyproject.toml": f"{PACKAGE}[dependency-groups]\ndev = []", **TESTS},
        f"{PIP} 'pip>=25.1' && .venv/bin/python -m pip install -q -e . --group dev pytest",
        PYTEST,
    ),
    "pip, with no package": (
        {"requirements.txt": "", "requirements-dev.txt": "", "src/cart.py": "", **TESTS},
        f"{PIP} -r requirements.txt -r requirements-dev.txt pytest",
        f"env PYTHONPATH=src {PYTEST}",
    ),
    "Django": (
        {"manage.py": "", "cart/tests.py": ""},
        f"{PIP} pytest",
        ".venv/bin/python manage.py test --noinput",
    ),
    "uv": (
        {
            "pyproject.toml": f'{PACKAGE}[dependency-groups]\ntest = ["pytest"]',
            "uv.lock": '[[package]]\nname = "pytest"\n',
            **TESTS,
        },
        "uv sync --frozen --group test",
        PYTEST,
    ),
    "poetry, with no lock file": (
        {"pyproject.toml": '[tool.poetry.dependencies]\npytest = "*"', **TESTS},
        f"{POETRY} && rm -f poetry.lock",
        PYTEST,
    ),
    "make around Python": (
        {"Makefile": "test:\n\tpytest\n", "pyproject.toml": PACKAGE, **TESTS},
        f"{PIP} -e . pytest",
        ". .venv/bin/activate && make test",
    ),
    "a linter in make": (
        {"Makefile": "check:\n\truff check\n", "pyproject.toml": PACKAGE, **TESTS},
        f"{PIP} -e . pytest",
        PYTEST,
    ),
    "npm": ({**package(), "package-lock.json": "{}"}, "npm ci", "npm test"),
    "npm, with no lock file": (package(), "npm install --no-package-lock", "npm test"),
    "npm, with Python for its docs": (
        {**package(), "package-lock.json": "{}", "requirements.txt": "mkdocs"},
        "npm ci",
        "npm test",
    ),
    "npm, built first": (
        package("vitest", {"build": "tsc", "typecheck": "tsc --noEmit"}, main="dist/index.js"),
        "npm install --no-package-lock",
        "npm run build && npm run typecheck && env CI=true npm test",
    ),
    "npm, whose test watches": (
        package("mocha --watch", {"test:ci": "mocha"}),
        "npm install --no-package-lock",
        "npm run test:ci",
    ),
    "pnpm workspaces": (
        {
            "package.json": "{}",
            "pnpm-lock.yaml": "",
            "pnpm-workspace.yaml": "",
            "packages/cart/package.json": package()["package.json"],
        },
        "pnpm install --frozen-lockfile",
        "pnpm --recursive test",
    ),
    "yarn": ({**package(), "yarn.lock": ""}, "yarn install --frozen-lockfile", "yarn test"),
    "modern yarn": (
        {**package(packageManager="yarn@4.1.0"), "yarn.lock": ""},
        "yarn install --immutable",
        "yarn test",
    ),
    "cargo": (
        {"Cargo.toml": "", "Cargo.lock": "", "src/lib.rs": "#[tokio::test]\n"},
        "",
        "cargo test --workspace --locked",
    ),
    "go": ({"go.mod": "", "cart/cart_test.go": ""}, "", "go test ./..."),
    "projects in folders": (
        {
            "the api/go.mod": "",
            "the api/a_test.go": "",
            "web/package.json": package()["package.json"],
            "examples/package.json": package()["package.json"],
        },
        "(cd ./web && npm install --no-package-lock)",
        "(cd './the api' && go test ./...) && (cd ./web && npm test)",
    ),
}


@pytest.mark.parametrize(("files", "setup", "check"), PROJECTS.values(), ids=PROJECTS)
def test_what_is_proposed(tree_of, files, setup, check):
    found = detection.detect(tree_of(files))
    assert (lines.line(found.setup), lines.line(found.check)) == (setup, check)


@pytest.mark.parametrize(
    "files",
    [
        package('echo "Error: no test specified" && exit 1'),
        package("jest || true"),
        {"package.json": '{"scripts": ["test"]}'},
        {"Makefile": "test:\n\t@echo 'No tests yet'\n"},
        {"Makefile": "test:\n\t-./run\n"},
        {"Makefile": ".PHONY: test\ntest := 1\n"},
        {"pyproject.toml": PACKAGE, "src/cart.py": ""},
        {"Cargo.toml": "", "src/lib.rs": "pub fn total() {}\n"},
        {"go.mod": "", "cart.go": ""},
    ],
)
def test_a_check_that_would_test_nothing_is_not_proposed(tree_of, files):
    assert detection.detect(tree_of(files)).check == ()


def test_pip_stands_in_for_a_tool_that_is_not_installed(tree_of, box, monkeypatch):
    tree = tree_of({"pyproject.toml": PACKAGE, "uv.lock": "", **TESTS})
    monkeypatch.setattr("shutil.which", lambda _: None)
    found = detection.detect(tree)
    assert (found.tools, lines.line(found.setup)) == (("pip",), f"{PIP} -e . pytest")
    assert "uv is not on PATH" in found.notes[0]


def test_the_trunk_is_read_and_not_the_checkout(tree_of):
    tree = tree_of({**package(devDependencies={}), ".gitignore": ""})
    (tree.repo / "package.json").unlink()
    (tree.repo / ".gitignore").write_text("node_modules\n")
    assert lines.line(detection.detect(tree).setup).endswith("> node_modules/.gitignore")


def test_only_ignored_files_that_are_not_for_production_are_copied(tree_of):
    tree = tree_of({".gitignore": ".env\n.env.production\n", "web/.gitignore": ".env.local\n"})
    for name in (".env", ".env.local", ".env.production", "web/.env.local"):
        (tree.repo / name).touch()
    assert detection.local_files(tree, tree.repo) == (".env", "web/.env.local")


def test_a_broken_manifest_is_named(tree_of):
    with pytest.raises(Invalid, match=r"Cannot read package\.json on the trunk.*--check"):
        detection.detect(tree_of({"package.json": "{"}))
