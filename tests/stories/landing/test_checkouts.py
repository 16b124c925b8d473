"""What an agent finds in a worktree, and what is left of it afterwards, in a whole box."""

from tests.support import fagent
from tests.support.fagent import do, on
from tests.support.repos.checkouts import commit, named, virtualenv


def work(box, repo, script):
    args = ("Work", "--body", script, "--to", "execute", "--in", repo, "--worktree", "--json")
    task_id = box.json("pdx", "add", *args)["task"]["id"]
    assert box.wait_for_task(task_id, "done", "failed")["status"] == "done"


def start(box, **env):
    fagent.install(box, on("execute", do("run", argv=["sh", "-ec", "{body}"])))
    box.run("pdx", "open", "--detach", env=env)


def test_a10_an_agents_own_tests_import_its_worktree(box):
    repo, seen = box.repo(), box.root / "seen"
    commit(box, repo, {"src/shop/__init__.py": "WHOSE = 'theirs'\n", ".gitignore": ".venv\n"})
    virtualenv(repo / ".venv", repo / "src")
    start(box, VIRTUAL_ENV=repo / ".venv", PATH=f"{repo}/.venv/bin:{box.env['PATH']}")
    edit = "echo \"WHOSE = 'edited'\" > src/shop/__init__.py"
    show = "python -c 'import shop, third; print(shop.WHOSE)'"
    work(box, repo, f"{edit}; {show} > {seen}; echo $((PDX_PORT_LAST - PDX_PORT_FIRST)) >> {seen}")
    assert seen.read_text() == "edited\n19\n"


def test_a13_a_server_of_a_set_up_ends_with_its_worktree_and_with_the_box(box):
    repo = box.repo()
    box.write_config("supervisor.toml", {"landing": {"setup": ["sh", "-c", "sleep 600 &"]}})
    start(box)
    work(box, repo, "git commit --allow-empty -m Kept")
    kept = box.wait(lambda: named(box, "sleep"))
    work(box, repo, "true")
    box.wait(lambda: box.sql("SELECT 1 FROM worktrees WHERE state = 'removed'"), "a sweep")
    assert named(box, "sleep") == kept
    box.close()
    assert named(box, "sleep") == []
