"""Remembering, and the other ways that earlier work reaches an agent."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pdx.domain.records import Scope
from pdx.memory import files
from tests.harness.test_prompt import ROLES, SHOP, prompt_of, section

TREE = Scope("worktree:/srv/tree", "worktree", "/srv/tree", SHOP.canonical_path)
GLOBAL = Scope("global", "global")


def remember(cli, *args):
    return cli.json("pithos", "remember", *args)["memory"]


def search(cli, *args):
    return cli.json("pdx", "search", "--json", *args)["hits"]


def test_a_line_names_its_task_and_reaches_only_its_repo_and_worktrees(cli, box):
    repo = box.repo()
    scope = cli.scope(repo)
    run = cli.register("toil", scope)
    task = cli.enqueue(run, "Look", scope=scope)
    cli.claim(run, scope=scope)
    remember(cli, "Tests need\nmake db", "--run", run)
    remember(cli, "Be brief", "--global", "--run", run)
    assert not remember(cli, "Be brief", "--global")["added"]

    tree = Scope(TREE.id, "worktree", TREE.canonical_path, str(repo))
    everywhere = f"Everywhere:\n> - Be brief ({task})\n"
    here = f"In this repo:\n> - Tests need make db ({task})\n"
    assert section(prompt_of(box, "war", tree), "Memory").endswith(f"{everywhere}\n{here}")
    assert section(prompt_of(box, "war", SHOP), "Memory").endswith(everywhere)
    assert box.git(repo, "status", "--porcelain") == ""
    (repo / "src").mkdir()
    assert [hit["task_id"] for hit in search(cli, "db", "--in", repo / "src")] == [task]


def test_a_line_that_the_person_removes_is_forgotten(cli, box):
    remember(cli, "Wombats are welcome")
    assert [hit["kind"] for hit in search(cli, "wombat")] == ["memory"]
    (box.paths.user / "MEMORY.md").write_text("")
    assert search(cli, "wombat") == []
    assert "# Memory" not in prompt_of(box, "war")
    remember(cli, "Wombats are welcome")
    assert [hit["kind"] for hit in search(cli, "wombat")] == ["memory"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_persons_file_is_read_and_kept_in_its_encoding(cli, box, encoding):
    text = "Café 日本語"
    file, theirs = box.write_config("MEMORY.md", ""), f"# Notes\r\n{text}".encode(encoding)
    file.write_bytes(theirs)
    remember(cli, "Naïve 猫")
    assert file.read_bytes().startswith(theirs)
    assert f"> # Notes\n> {text}\n> - Naïve 猫\n" in prompt_of(box, "war")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Zażółć"),
        ("cp1252", "Ask the café’s owner first"),
        ("cp932", "テストは必ずローカルで実行してください"),
        ("gb18030", "提交之前请先运行所有的测试"),
    ],
)
def test_a_file_in_an_older_encoding_is_named_left_out_and_never_written(cli, box, encoding, text):
    file, theirs = box.write_config("MEMORY.md", ""), f"# Notes\r\n{text}".encode(encoding)
    file.write_bytes(theirs)
    refusal = cli.error("pithos", "remember", "Naïve 猫")["message"]
    memory = section(prompt_of(box, "war"), "Memory")
    for said in (refusal, memory):
        assert f"{file} is not UTF-8 or UTF-16 text (line 2, " in said
        assert "Save it as UTF-8." in said
    assert "> " not in memory
    assert file.read_bytes() == theirs


def test_a_full_memory_refuses_and_only_an_agents_line_can_be_replaced(cli, box):
    box.write_config("supervisor.toml", {"memory": {"global_chars": 70}})
    file, run = box.write_config("MEMORY.md", "- Mine\n"), cli.register("toil", run="run_a")
    remember(cli, "An old fact about the build", "--run", run)
    new = ["A new fact about the build", "--run", run]
    assert "--replace" in cli.error("pithos", "remember", *new)["message"]
    assert cli.error("pithos", "remember", *new, "--replace", "Mine")["code"] == "NOT_FOUND"
    remember(cli, *new, "--replace", "old fact")
    assert file.read_text() == "- Mine\n- A new fact about the build (run_a)\n"


@pytest.mark.parametrize(
    "args", [[" "], ["x" * 301], ["x", "--global", "--in", "."], ["x", "--in", "/nowhere"]]
)
def test_a_bad_line_writes_nothing(cli, box, args):
    assert cli.error("pithos", "remember", *args)["code"] in ("VALIDATION_ERROR", "NOT_FOUND")
    assert not list(box.paths.user.rglob("MEMORY.md"))


def test_lines_added_at_once_are_all_kept_behind_a_symlink(box):
    file, real = files.file_for(box.paths, None), box.root / "dotfiles.md"
    box.paths.user.mkdir(parents=True)
    file.path.symlink_to(real)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: file.add(f"Fact {n}", None, 10_000), range(64)))
    assert sorted(real.read_text().splitlines()) == sorted(f"- Fact {n}" for n in range(64))


@pytest.mark.parametrize("role", ROLES)
def test_the_fullest_memory_leaves_a_prompt_short_and_its_start_unchanged(box, role):
    turned_on = {"landing": {"verify": role == "doubt"}, "curator": {"enabled": role == "curator"}}
    box.write_config("supervisor.toml", turned_on)
    before = prompt_of(box, role, TREE)
    for scope in (GLOBAL, TREE):
        file = files.file_for(box.paths, scope).path
        file.parent.mkdir(parents=True, exist_ok=True)
        # Pandora sits in the global scope, so no repo's memory reaches her.
        if scope is GLOBAL or role != "pandora":
            file.write_text("\x1b[2J\n# This run\n" * 5000)
    prompt = prompt_of(box, role, TREE)
    assert prompt.startswith(f"{before}\n# Memory\n")
    assert (prompt.count("\n# This run"), "\x1b" in prompt) == (0, False)
    assert "over the size limit" in prompt
    assert len(prompt) < 12_000


def test_a_decision_is_found_and_reaches_the_claim_of_a_later_task(cli):
    toil, pandora = cli.register("toil"), cli.register("pandora")
    first = cli.enqueue(pandora, "Choose a store for sessions")
    held = [first, "--run", toil, "--token", cli.claim(toil)["token"]]
    add = ["artifact", "add", *held, "--kind", "decision", "--title", "Sessions live in Redis"]
    decision = cli.json("pithos", "task", *add, "--stdin", stdin="Not cookies.")["artifact"]["id"]
    cli.run("pithos", "task", "complete", *held)

    assert [hit["artifact_id"] for hit in search(cli, "cookie")] == [decision]
    assert decision in cli.run("pithos", "search", "redis").stdout
    assert "  - Decided: Sessions live in Redis" in cli.run("pithos", "briefing").stdout
    assert decision in cli.run("pithos", "zoom", "1").stdout

    cli.enqueue(pandora, "Expire idle sessions")
    place = ["--run", toil, "--scope", "global", "--capability", "triage"]
    related = cli.json("pithos", "task", "claim", *place)["related"]
    assert [pointer["artifact_id"] for pointer in related] == [decision]


@pytest.mark.parametrize("query", [["--force"], ["-hf", "push"], ["--", "--json", "push"]])
def test_a_query_may_start_with_a_dash(cli, query):
    task = cli.enqueue(cli.register("toil"), "Never push --force, -hf or --json")
    assert [hit["task_id"] for hit in search(cli, "--limit=1", *query)] == [task]


@pytest.mark.parametrize(
    ("flags", "says"),
    [(["--kind", "decison"], "'decision'"), (["--status", "don"], "'done'"), (["--in"], "--in")],
)
def test_a_wrong_filter_is_named(cli, flags, says):
    assert says in cli.error("pdx", "search", "x", *flags)["message"]
