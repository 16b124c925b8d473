"""A check judges our checkout, or says what it took from the person's."""

import json
import shlex
import shutil
import sys

import pytest

from pdx.config.sections.landing import RepoSettings
from pdx.workspace import checkouts
from tests.support.repos.checkouts import commit, cut, virtualenv, write

SHOW = "import shop, third; print(shop.WHOSE)"
FINDERS = [None, "__editable___shop_finder"]
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")


@pytest.fixture
def repo(box, inside):
    """What is committed says "ours", and the person's own files say "theirs"."""
    repo = box.repo()
    sources = {
        "src/shop/__init__.py": "WHOSE = 'ours'\n",
        "bin/tool": "#!/bin/sh\necho ours\n",
        "packages/cart/index.js": "console.log('ours')\n",
    }
    commit(box, repo, {".gitignore": ".venv\nnode_modules\nvendor\n.env\n", **sources})
    write(repo, {name: text.replace("ours", "theirs") for name, text in sources.items()})
    return repo


def check(box, repo, *argv, path=None, **settings):
    path = path or cut(box, repo)
    checkouts.furnish(repo, path, RepoSettings(**settings), box.paths)
    return checkouts.run_command(list(map(str, argv)), repo, path, 60, box.paths)


def assert_sound(outcome):
    assert (outcome.output, outcome.passed, outcome.outside) == ("ours\n", True, ())
    assert outcome.cure == ""


def activate(box, monkeypatch, home):
    monkeypatch.setenv("VIRTUAL_ENV", str(home))
    monkeypatch.setenv("PATH", f"{home}/bin:{box.env['PATH']}")


@pytest.mark.parametrize("finder", FINDERS)
@pytest.mark.parametrize("where", ["repo/.venv", "elsewhere"])
@pytest.mark.parametrize("how", ["active", "named", "in a Makefile"])
def test_a10_an_editable_install_is_aimed_at_the_tree(box, repo, monkeypatch, finder, where, how):
    home = box.root / where
    virtualenv(home, repo / "src", finder)
    commit(box, repo, {"Makefile": f"test:\n\t@{home}/bin/python -c '{SHOW}'\n"})
    if how == "active":
        activate(box, monkeypatch, home)
    argv = {"active": ["python", "-c", SHOW], "named": [home / "bin/python", "-c", SHOW]}
    assert_sound(check(box, repo, *argv.get(how, ["make"])))


@pytest.mark.parametrize("finder", FINDERS)
def test_a10_a_copied_virtualenv_is_wholly_ours(box, repo, finder):
    virtualenv(repo / ".venv", repo / "src", finder)
    write(repo, {".venv/bin/show": f"#!{repo}/.venv/bin/python -I\n{SHOW}\n"})
    assert_sound(check(box, repo, ".venv/bin/show", copy_files=(".venv",)))
    assert box.run(repo / ".venv/bin/show").stdout == "theirs\n"


def test_a10_an_install_of_another_of_our_checkouts_is_aimed_too(box, repo):
    write(earlier := cut(box, repo, "earlier"), {"src/shop/__init__.py": "WHOSE = 'earlier'\n"})
    virtualenv(box.root / "env", earlier / "src")
    assert_sound(check(box, repo, box.root / "env/bin/python", "-c", SHOW))


@pytest.mark.parametrize(
    "python",
    [
        "PYTHONPATH=. python",
        "PYTHONPATH=. python -B",
        "python -I",
        "python -sE",
        "env -i $(VIRTUAL_ENV)/bin/python",
    ],
)
def test_a10_a_python_that_cannot_be_aimed_is_caught(box, repo, monkeypatch, python):
    virtualenv(repo / ".venv", repo / "src")
    activate(box, monkeypatch, repo / ".venv")
    commit(box, repo, {"Makefile": f"test:\n\t@{python} -c '{SHOW}'\n"})
    outcome = check(box, repo, "make")
    assert outcome.output == "theirs\n"
    assert [path.startswith(f"{repo}/src") for path in outcome.outside] == [True]
    assert "a Python environment of its own" in outcome.cure


@pytest.mark.parametrize(
    "python",
    [
        "PYTHONPATH=src python",
        "PYTHONPATH=src:$PYTHONPATH python -B",
    ],
)
def test_a10_a_pythonpath_that_finds_the_tree_first_is_sound(box, repo, monkeypatch, python):
    virtualenv(repo / ".venv", repo / "src")
    activate(box, monkeypatch, repo / ".venv")
    assert_sound(check(box, repo, "sh", "-c", f"{python} -c '{SHOW}'"))


@pytest.mark.parametrize("python", ["python", "python -I", "PYTHONPATH=. python"])
def test_a10_third_party_packages_in_the_repo_are_sound(box, repo, monkeypatch, python):
    site = virtualenv(repo / ".venv")
    write(repo, {"vendor/lent.py": "", ".env": "", site / "lent.pth": f"{repo}/vendor\n"})
    activate(box, monkeypatch, repo / ".venv")
    code = f"import sys, lent; sys.path.append('src'); {SHOW}"
    setup = ("sh", "-c", 'ln -s "$PDX_REPO/.env" "$PDX_REPO/.venv" .')
    assert_sound(check(box, repo, "sh", "-c", f'{python} -c "{code}"', setup=setup))


def test_a10_what_an_unknown_finder_imports_is_named(box, repo):
    virtualenv(box.root / "env", repo / "src", finder="home_made")
    outcome = check(box, repo, box.root / "env/bin/python", "-c", SHOW)
    assert outcome.outside == (f"{repo}/src/shop/__init__.py",)


@pytest.mark.parametrize("finder", FINDERS)
def test_a10_a_package_that_the_change_deletes_gives_no_clean_pass(box, repo, finder):
    virtualenv(box.root / "env", repo / "src", finder)
    shutil.rmtree((path := cut(box, repo)) / "src")
    outcome = check(box, repo, box.root / "env/bin/python", "-c", SHOW, path=path)
    assert outcome.outside == (f"{repo}/src/shop/__init__.py",)


def test_a10_a_copy_that_pip_once_took_from_their_checkout_is_named(box, repo):
    site = virtualenv(box.root / "env")
    origin = json.dumps({"url": repo.as_uri(), "dir_info": {}})
    files = {"direct_url.json": origin, "RECORD": "shop/__init__.py,sha256=x,1\n"}
    write(site / "shop-1.dist-info", files)
    write(site, {"shop/__init__.py": "WHOSE = 'stale'\n"})
    path, python = cut(box, repo), box.root / "env/bin/python"
    assert check(box, repo, python, "-c", "import third", path=path).outside == ()
    outcome = check(box, repo, python, "-c", SHOW, path=path)
    assert outcome.outside == (f"{site}/shop/__init__.py (a copy from {repo})",)


def test_a_python_keeps_its_own_sitecustomize_and_bytecode_settings(box, repo, monkeypatch):
    write(box.root, {"lib/sitecustomize.py": "MINE = 1\n"})
    monkeypatch.setenv("PYTHONPATH", str(box.root / "lib"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    code = (
        "from sys import *; import sitecustomize; "
        "print(sitecustomize.MINE, dont_write_bytecode, pycache_prefix)"
    )
    assert check(box, repo, sys.executable, "-c", code).output == "1 True None\n"


@pytest.mark.parametrize(
    ("variable", "folder", "argv"),
    [
        ("PYTHONPATH", "src", [sys.executable, "-S", "-c", "import shop; print(shop.WHOSE)"]),
        ("PATH", "bin", ["tool"]),
        ("SHOP_ROOT", "", ["sh", "-c", "$SHOP_ROOT/bin/tool"]),
        pytest.param("NODE_PATH", "packages", ["node", "-e", "require('cart')"], marks=needs_node),
    ],
)
def test_a10_variables_are_aimed_at_the_tree(box, repo, monkeypatch, variable, folder, argv):
    rest = [box.env[variable]] if variable in box.env else []
    monkeypatch.setenv(variable, ":".join([str(repo / folder), *rest]))
    assert_sound(check(box, repo, *argv))


def test_a10_a_program_that_the_change_deletes_is_not_found_in_theirs(box, repo, monkeypatch):
    monkeypatch.setenv("PATH", f"{repo}/bin:{box.env['PATH']}")
    shutil.rmtree((path := cut(box, repo)) / "bin")
    assert check(box, repo, "tool", path=path).summary == "`tool` exited with status 127"


def test_a10_a_program_that_is_a_link_into_their_checkout_is_ours(box, repo, monkeypatch):
    (box.home / "bin").mkdir()
    (box.home / "bin/shop").symlink_to(repo / "bin/tool")
    monkeypatch.setenv("PATH", f"{box.home}/bin:{box.env['PATH']}")
    assert_sound(check(box, repo, "shop"))


@pytest.mark.parametrize(
    "line",
    [
        "make -C {}",
        "env make --directory={}",
        "sh -c 'true && make -C {}'",
        "sh -ec 'cd {}; bin/tool'",
        "env PYTHONPATH=.:{} true",
    ],
)
def test_a10_a_check_that_is_sent_to_their_checkout_is_named(box, repo, line):
    commit(box, repo, {"Makefile": "test:\n\t@bin/tool\n"})
    outcome = check(box, repo, *shlex.split(line.format(repo)))
    assert outcome.outside == (str(repo),)
    assert "relative paths" in outcome.cure


@pytest.fixture(params=["relative", "absolute"])
def workspace(request, repo):
    (repo / "node_modules/@shop").mkdir(parents=True)
    root = repo if request.param == "absolute" else "../.."
    (repo / "node_modules/@shop/cart").symlink_to(f"{root}/packages/cart")


@needs_node
def test_a10_links_in_copied_node_modules_lead_to_the_tree(box, repo, workspace):
    argv = ("node", "-e", "require('@shop/cart')")
    assert_sound(check(box, repo, *argv, copy_files=("node_modules",)))


def test_a10_linked_node_modules_that_lead_to_their_packages_are_named(box, repo, workspace):
    outcome = check(box, repo, "true", setup=("sh", "-c", 'ln -s "$PDX_REPO/node_modules" .'))
    assert outcome.outside == (f"{repo}/packages/cart",)
    assert "npm" in outcome.cure
