"""A confined War builds, tests, commits and lands, with real tools, as an ordinary user."""

import json
import shutil

import pytest

from pdx.sandbox import record
from tests.stories.landing.test_repo_add import NODE, PYTHON
from tests.support import fagent, sandboxes
from tests.support.fagent import do, on
from tests.support.repos import projects

pytestmark = [pytest.mark.sandbox, pytest.mark.toolchain]

CHANGES = {
    "python": [
        "printf '\\ndef count(prices):\\n    return len(prices)\\n' >> src/shop/__init__.py",
        "printf '\\ndef test_count():\\n    assert shop.count([5]) == 1\\n' >> tests/test_shop.py",
        ".venv/bin/pip wheel -q --no-deps -w dist . && ls dist",
        ".venv/bin/python -m pytest -q",
    ],
    "node": [
        "echo 'exports.count = (prices) => prices.length;' >> shop.js",
        "sed 's/total(.1, 2.)/count([1, 2, 3])/; s/total/count/' test/shop.js > test/count.js",
        "npm pack --silent",
        "npm test",
    ],
}
SIGNS = {"python": ("shop-1-py3-none-any.whl", "2 passed"), "node": ("shop-1.0.0.tgz", "pass 2")}
COMMIT = "git add -A && git commit -qm 'Count prices'"


def add_repos(box):
    """Each with a remote, a set-up and a check. Only the sandbox's own caches can be written."""
    projects.go_offline(box, "node", "npm")
    python = projects.commit(box, box.repo("home/python"), PYTHON)
    projects.commit(box, python, {".gitignore": ".venv\nbuild\ndist\n*.egg-info\n__pycache__\n"})
    node = projects.commit(box, box.repo("home/node"), NODE)
    package = json.loads(NODE["package.json"])
    package |= {"version": "1.0.0", "devDependencies": {"husky": "file:husky.tgz"}}
    shutil.copy(next(projects.FETCHED.glob("husky-*.tgz")), node / "husky.tgz")
    box.git(node, "add", "husky.tgz")
    ignored = "node_modules\nshop-*.tgz\npackage-lock.json\n"
    projects.commit(box, node, {"package.json": json.dumps(package), ".gitignore": ignored})
    settings = {
        str(python): {
            "setup": ["sh", "-ec", "python3 -m venv .venv; .venv/bin/pip install -qe . pytest"],
            "check": [".venv/bin/python", "-m", "pytest", "-q"],
        },
        str(node): {"setup": ["npm", "install"], "check": ["npm", "test"]},
    }
    box.write_config("supervisor.toml", {"landing": {"push": True, "repos": settings}})
    for repo in (python, node):
        projects.with_remote(box, repo)
    return {"python": python, "node": node}


def land_in_each(box, repos, printed):
    """`printed` gives all that the commands of a task printed."""
    queued = {}
    for name, repo in repos.items():
        body = "\n".join([*CHANGES[name], COMMIT])
        flags = ("--body", body, "--to", "execute", "--in", repo, "--land", "--json")
        queued[name] = box.json("pdx", "add", name, *flags)
    for name, repo in repos.items():
        work, land = (queued[name][key]["id"] for key in ("task", "land"))
        box.wait(lambda land=land: box.task(land)["status"] == "done" or box.alerts(), timeout=400)
        assert box.alerts() == []
        assert json.loads(box.task(land)["result_json"])["checked"]
        assert [sign for sign in SIGNS[name] if sign not in printed(work)] == []
        assert "Count prices" in box.git(box.root / f"{name}.git", "log", "--format=%s", "main")
        assert box.git(repo, "status", "--porcelain", "--ignored") == ""
    wars = box.sql("SELECT id FROM runs WHERE agent_kind = 'war'")
    assert [bool(record.read(box.paths.run_files(war["id"]))) for war in wars] == [True, True]
    assert box.sql("SELECT * FROM approvals") == []
    assert not any((box.home / cache).exists() for cache in (".npm", ".cache/pip"))
    assert box.run("id", "-u").stdout != "0\n"


@pytest.mark.harness
def test_on_a_real_harness(scripted, box):
    repos, printed = add_repos(box), {}
    sandboxes.enable(box, read=[projects.FETCHED])

    @scripted.part
    def war(me):
        for line in (*CHANGES[me.task["title"]], COMMIT):
            printed[me.task["id"]] = printed.get(me.task["id"], "") + (yield from me.sh(line))
        yield from me.finish()

    scripted.open_without_pandora()
    land_in_each(box, repos, printed.get)


def test_as_a_command(box):
    repos = add_repos(box)
    script = on("execute", do("run", argv=["sh", "-ec", "{body}"]))
    agents = fagent.install(box, script, python=box.python)
    agents.log_path.touch()
    # Its program and its script are in its argv, so config need not name them.
    sandboxes.enable(box, read=[projects.FETCHED], write=[agents.log_path])
    box.open()
    land_in_each(box, repos, lambda task: agents.log("run", task_id=task)[0]["stdout"])
