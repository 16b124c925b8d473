"""The gate and the sandbox keep a cloud run from a local-only repo's files. No call is run."""

import json
from dataclasses import replace

import pytest

from pdx.config.sections.gate import Gate, GateRule
from pdx.gate.admission import admit
from pdx.harness.browser.launch import scratch_name
from pdx.store.records import runs
from pdx.store.withholding.places import covers, resolved
from tests.support.gate import GateScene

BARRED = """
    cat ../other/main.c
    ls ~/code/other
    cd ../other && git log
    git -C ../other show HEAD
    git clone ~/code/other /tmp/copy
    grep -r main ~/code
    rg main ..
    cp -r ../other /tmp/copy
    tar czf /tmp/all.tgz ..
    python3 -c "print(open('../other/main.c').read())"
    wc -c < to-home/code/other/main.c
    cat ../*/main.c
    make --directory=../other
    echo hello > ../other/new.c
    sqlite3 ~/.pdx/pithos.sqlite .dump
    cat ~/.pdx/pdx.jsonl
    cat ~/.pdx/runs/run_other.stdout.log
    cat ~/.pdx/worktrees/shop/fix/a.py
    cat ~/.pdx/ui.token
    cat ~/.pdx/config/memory/other-1/MEMORY.md
    grep -r main ~/.pdx
    tmux capture-pane -p -t pdx--greed
    find ~/code -name '*.c'
    ls -lR ..
    cd ~/.pdx && du -a
"""
ORDINARY = """
    cat README.md
    grep -r main .
    git log
    ls ~/code
    find . -name '*.py'
    cd .. && find shop
    cat ~/.pdx/runs/run_example/prompt.md
    cat ~/.pdx/config/PANDORA.md
    pithos search main --in ~/code/other
"""


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


@pytest.fixture
def gate(tmp_path):
    made = GateScene(tmp_path)
    made.where = replace(made.where, local_only={str(made.home / "code/other"): True})
    return made


def test_a_cloud_run_is_denied_the_repo_and_the_boxs_files_whatever_the_rules(gate):
    gate.where = replace(gate.where, settings=Gate(rules=(GateRule(decision="allow", tool="*"),)))

    assert gate.rules(lines(BARRED)) == dict.fromkeys(lines(BARRED), "local-only")
    assert gate.tool("Read", file_path=f"{gate.home}/code/other/main.c").rule == "local-only"
    assert gate.tool("Grep", pattern="main", path=f"{gate.home}/code").rule == "local-only"


def test_the_names_of_its_files_are_in_no_listing_and_in_no_denial(gate):
    code = f"{gate.home}/code"
    barred = [
        gate.tool("Glob", pattern=f"{code}/other/**/*.c"),
        gate.tool("find", pattern="*.c", path=code),
        gate.tool("ls", path=f"{code}/other"),
        *map(gate.shell, ("cat ../other/*", "rm -rf ~ ../other/*")),
    ]
    allowed = [gate.tool("Glob", pattern="**/*.py"), gate.tool("ls", path=code)]

    assert {each.rule for each in barred} == {"local-only"}
    assert [each.reason for each in barred if "main.c" in each.reason] == []
    assert {each.verdict for each in allowed} == {"allow"}


def test_its_own_work_goes_on_and_a_local_run_is_not_barred(gate):
    assert gate.rules(lines(ORDINARY)) == dict.fromkeys(lines(ORDINARY), "ordinary")
    worktree = gate.paths.worktrees / "shop/fix"
    gate.act_as("war", "worktree", worktree, gate.repo)
    assert gate.shell(f"cat {worktree}/a.py").rule == "ordinary"

    # It began before its repo was marked.
    gate.act_as("war", "worktree", worktree, gate.home / "code/other")
    assert gate.shell(f"cat {worktree}/a.py").rule == "local-only"

    gate.where = replace(gate.where, is_local=True)
    assert "local-only" not in gate.rules(lines(BARRED)).values()


@pytest.mark.parametrize("is_local", [False, True])
def test_no_agent_lifts_it(gate, is_local):
    gate.where = replace(gate.where, is_local=is_local)
    gate.act_as("pandora", "global")
    attempts = [
        "pdx task allow-cloud task_a",
        "echo 'local = true' >> ~/.pdx/config/agents.toml",
        "sed -i /local_only/d ~/.pdx/config/supervisor.toml",
        "env -u PITHOS_RUN_ID pdx show task_a",
        *["PDX_USER_DATA_DIR=/tmp/empty pdx show task_a"] * (not is_local),
    ]
    assert {gate.shell(line).verdict for line in attempts} == {"deny"}


def test_a_local_runs_transcript_is_barred_where_its_harness_keeps_it(scene):
    log = scene.box.home / "sessions" / "one.jsonl"
    scene.run("war", scene.vault, session_log_path=log, is_local=True)

    def is_allowed(local):
        run = scene.do(runs.get, scene.agent("war", scene.shop, local=local))
        return admit(scene.store, scene.config, run, "Read", {"path": str(log)}, run.cwd, 0).allowed

    assert [is_allowed(local=False), is_allowed(local=True)] == [False, True]


def test_a_cloud_run_reads_the_screenshots_of_no_browser_but_its_own(gate):
    mine, theirs = (f"/tmp/{scratch_name()}" for _ in range(2))

    def rules():
        return [gate.tool("Read", file_path=f"{it}/files/page.png").rule for it in (mine, theirs)]

    assert rules() == ["local-only", "local-only"]
    files = gate.paths.run_files(gate.where.run_id)
    files.dir.mkdir(parents=True, exist_ok=True)
    files.browser.write_text(json.dumps({"scratch": mine}))
    assert rules() == ["ordinary", "local-only"]


def test_a_folder_covers_its_repos_and_their_worktrees_but_for_those_set_apart(box):
    kept, shared = box.repo("work/kept").resolve(), box.repo("work/shared").resolve()
    for repo in (kept, shared):
        box.git(repo, "worktree", "add", "-q", box.root / f"{repo.name}-beside")
    (box.root / "link").symlink_to(kept.parent)

    places = resolved({str(box.root / "link"): True, str(shared): False})

    root = box.root.resolve()
    asked = (kept / "src", root / "kept-beside", shared, root / "shared-beside", root / "workshop")
    assert [covers(places, str(each)) for each in asked] == [True, True, False, False, False]
