"""Work that is outside a local-only repo's own directory, and holds its text all the same."""

import pytest

from pdx.doctor import local_only
from pdx.domain.errors import NoClaimableWork
from pdx.scheduling import monitors
from pdx.store.records import scopes
from pdx.store.scheduling.timetable import MONITORS
from tests.local_only.conftest import LAPTOP

MARKER = "quokka"


def read_by_the_cloud(scene):
    """The titles that a cloud run can read, of those that the person can."""
    pandora = scene.agent("pandora", local=False)
    shown = scene.call(pandora, "pdx", "task", "list", "--json")
    return [row["title"] for row in scene.sql("SELECT title FROM tasks") if row["title"] in shown]


def test_a_recipes_global_step_belongs_to_the_repo_that_it_is_run_for(scene):
    step = {"name": "sift", "capability": "intake", "title": "Sift {{subject}}"}
    recipe = {"parameters": {"subject": {"description": "What to sift."}}, "steps": [step]}
    scene.box.write_config("recipes/sift.toml", recipe)
    for repo, subject in ((scene.vault_dir, MARKER), (scene.shop_dir, "carts")):
        scene.cli.run("pdx", "recipe", "run", "sift", "--in", repo, "--set", f"subject={subject}")
    first = scene.sql("SELECT id, scope_id FROM tasks")[0]

    assert first["scope_id"] == "global"
    assert read_by_the_cloud(scene) == ["Sift carts"]
    with pytest.raises(NoClaimableWork, match="stays on local models"):
        scene.take("envy", first["id"], local=False)


def test_what_is_sent_from_within_the_repo_or_by_a_local_run_stays_local(scene):
    box, beside = scene.box, scene.box.root / "beside"
    box.git(scene.vault_dir, "worktree", "add", "-q", beside)

    for directory in (scene.vault_dir, beside):
        scene.cli.run("pdx", "intake", f"Commit {MARKER}", cwd=directory)
        said = scene.cli.run("pdx", "add", f"Ask {MARKER}", cwd=directory)
        assert "It stays on local models" in said.stdout
    scene.call(scene.agent("pandora", local=True), "pdx", "intake", f"Heard {MARKER}")
    scene.cli.run("pdx", "add", "For anyone", "--global", cwd=scene.vault_dir)
    scene.cli.run("pdx", "intake", "Of the shop", cwd=scene.shop_dir)
    # Cron starts in a folder above it.
    scene.cli.run("pdx", "intake", "From cron", cwd=box.root)
    box.git(scene.vault_dir, "worktree", "remove", beside)

    assert len(scene.sql("SELECT id FROM tasks")) == 8
    assert read_by_the_cloud(scene) == ["For anyone", "Of the shop", "From cron"]


def test_a_monitor_belongs_to_the_repo_that_it_names_and_else_reads_as_the_cloud_does(scene):
    lines = {"commits": f"git -C {scene.vault_dir} log | grep {MARKER}", "tasks": "pdx task list"}
    for name, line in lines.items():
        scene.cli.run("pdx", "monitor", "add", name, "--", line, cwd=scene.box.root)
        for printed in ("before", "after"):
            scene.do(monitors.record, scene.config, scene.do(MONITORS.get, name), printed)
    scene.add("triage", scope_id=scene.vault, title=MARKER)

    def sees_the_marker(name):
        env = monitors.identity(scene.config, scene.do(MONITORS.get, name).watch)
        return MARKER in scene.cli.run("pdx", "task", "list", env=env).stdout

    assert read_by_the_cloud(scene) == ["tasks has changed"]
    cloud = scene.agent("pandora", local=False)
    assert MARKER not in scene.call(cloud, "pdx", "monitor", "list", "--json")
    assert [sees_the_marker(name) for name in lines] == [True, False]


def test_a_local_pandora_schedules_work_only_for_a_local_only_repo(scene):
    pandora = scene.agent("pandora", local=True)
    add = ["pdx", "schedule", "add", "nightly", "--every", "1h", "--title", MARKER]

    for place in ([], ["--in", scene.shop_dir]):
        assert "Cloud models read that schedule" in scene.call(pandora, *add, *place)
    assert "Scheduled nightly" in scene.call(pandora, *add, "--in", scene.vault_dir)


def test_the_warning_of_pdx_add_names_no_branch_to_a_cloud_run(scene):
    scene.box.git(scene.vault_dir, "checkout", "-qb", MARKER)
    scene.cli.run("pdx", "add", "First in the queue", "--in", scene.vault_dir)

    def warned(local):
        pandora = scene.agent("pandora", local=local)
        return scene.call(pandora, "pdx", "add", "Fix it", "--in", scene.vault_dir)

    assert MARKER in warned(local=True)
    assert "it cannot start" in (said := warned(local=False))
    assert MARKER not in said


def test_every_way_into_the_repo_is_local_only(scene):
    box = scene.box
    deep, moved = box.repo("src/client/deep"), box.repo("moved")
    box.git(deep, "worktree", "add", "-q", box.root / "beside")
    (box.root / "beside/lib").mkdir()
    inner = box.repo("outer/inner")
    for directory in (box.root / "beside/lib", moved, inner.parent, scene.shop_dir):
        scope = scene.do(scopes.upsert, "repo", directory)
        scene.add("triage", scope_id=scope.id, title=f"Work in {directory.name}")
    moved.rename(box.root / "on-another-disk")
    moved.symlink_to(box.root / "on-another-disk")

    scene.mark(box.root / "src", moved, inner)

    assert read_by_the_cloud(scene) == ["Work in shop"]


def test_doctor_finds_a_misspelt_repo_and_a_role_with_no_local_harness(scene):
    def found(*local_roles):
        agents = {role: {"harness": {"use": ["laptop"]}} for role in local_roles}
        cloud = {"kind": "command", "argv": ["true"]}
        tables = {"harness": cloud, "harnesses": {"laptop": LAPTOP}, "agents": agents}
        scene.box.write_config("agents.toml", tables)
        return list(local_only.checks(scene.config, {}))

    (lacking,) = found("war")
    assert (lacking.status, "under [agents.toil.harness]." in lacking.fix) == ("warn", True)
    assert [each.status for each in found("toil", "war")] == ["ok"]
    scene.mark(scene.box.root / "valut")
    assert "keeps no files from the cloud" in found("toil", "war")[0].detail
    scene.mark()
    assert found() == []
