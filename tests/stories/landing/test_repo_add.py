"""From `pdx repo add --yes` to a landing, on real projects with their real tools."""

import json
import shutil

import pytest

from tests.support import fagent
from tests.support.fagent import do, on
from tests.support.repos import projects

PYTHON = {
    "pyproject.toml": """
        [build-system]
        requires = ["setuptools"]
        build-backend = "setuptools.build_meta"
        [project]
        name = "shop"
        version = "1"
    """,
    "src/shop/__init__.py": "def total(prices):\n    return sum(prices)\n",
    "tests/test_shop.py": "import shop\n\ndef test_total():\n    assert shop.total([1, 2]) == 3\n",
}
NODE = {
    ".gitignore": "node_modules/\n",
    ".husky/pre-commit": "test ! -e forbidden\n",
    "shop.js": "exports.total = (prices) => prices.reduce((a, b) => a + b);\n",
    "test/shop.js": """
        const { total } = require("../shop");
        require("node:test")("total", () => require("assert").equal(total([1, 2]), 3));
    """,
    "package.json": json.dumps(
        {"name": "shop", "scripts": {"prepare": "husky", "test": "node --test"}}
    ),
}


def open_box(box):
    script = "{body}; git add -A; git commit -qm Change"
    fagent.install(box, on("execute", do("run", argv=["sh", "-ec", script])))
    box.open()


def land(box, repo, script):
    """Have an agent run the script and commit. Returns the land task once it is over."""
    args = ("Change", "--body", script, "--to", "execute", "--in", repo, "--land", "--json")
    task = box.json("pdx", "add", *args)["land"]["id"]
    box.wait(lambda: box.task(task)["status"] in ("done", "failed"), "the landing", timeout=400)
    return box.task(task)


def lands_the_good_and_stops_the_breaking(box, repo, good, breaking, evidence):
    remote = projects.with_remote(box, repo)
    box.run("pdx", "repo", "add", repo, "--yes", "--no-sandbox", timeout=400)
    assert box.git(repo, "status", "--porcelain") == ""
    open_box(box)
    landed = land(box, repo, good)
    assert (landed["status"], json.loads(landed["result_json"])["checked"]) == ("done", True)
    assert box.git(remote, "diff", "--name-only", "main^", "main") == "README.md"
    tip = box.git(remote, "rev-parse", "main")

    args = ("Break", "--body", breaking, "--to", "execute", "--in", repo, "--land", "--json")
    task = box.json("pdx", "add", *args)["land"]["id"]
    sql = "SELECT body FROM artifacts WHERE task_id = ? AND kind = 'check_output'"
    box.wait(lambda: any(evidence in row["body"] for row in box.sql(sql, task)), timeout=400)
    mends = "SELECT 1 FROM tasks WHERE capability = 'execute' AND title NOT IN ('Change', 'Break')"
    box.wait(lambda: box.sql(mends), "the failure to go back to War", timeout=400)
    assert box.git(remote, "rev-parse", "main") == box.git(repo, "rev-parse", "main") == tip


@pytest.mark.toolchain
@pytest.mark.variant
def test_a_python_repo_with_a_src_layout(box):
    projects.go_offline(box)
    # It ignores nothing, so whatever set-up leaves for git to see would land with the change.
    repo = projects.commit(box, box.repo(), PYTHON)
    # The person's own editable install, in a virtualenv that is active all along.
    venv = box.root / "venv"
    box.run("python3", "-m", "venv", venv)
    box.run(venv / "bin/pip", "install", "-q", "-e", repo, "pytest")
    shutil.rmtree(repo / "src/shop.egg-info")
    box.env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{box.env['PATH']}"}
    breaking = "echo 'total = len' >> src/shop/__init__.py"
    lands_the_good_and_stops_the_breaking(box, repo, "echo >> README.md", breaking, "assert 2 == 3")


@pytest.mark.toolchain
def test_a_node_repo_with_husky(box):
    projects.go_offline(box, "node", "npm")
    repo = projects.commit(box, box.repo(), NODE)
    shutil.copy(next(projects.FETCHED.glob("husky-*.tgz")), repo / "husky.tgz")
    box.run("sh", "-ec", "npm install -D ./husky.tgz; npm run prepare", cwd=repo)
    box.run("sh", "-ec", "git add -A; git commit -qm 'Add husky'", cwd=repo)
    good = (
        "touch forbidden; if git commit -qm No --allow-empty; then exit 1; fi; rm forbidden; "
        "echo >> README.md"
    )
    breaking = "echo 'exports.total = () => 0;' >> shop.js"
    lands_the_good_and_stops_the_breaking(box, repo, good, breaking, "0 == 3")
