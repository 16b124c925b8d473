"""Recipes and a role of one's own, in a whole box."""

from tests.support import fagent
from tests.support.fagent import do, on

BUILD = on("execute", do("write", path="{task}.txt", text="{title}"), do("commit"))


def test_the_feature_recipe_runs_to_a_landed_commit(box):
    repo = box.repo()
    box.git(repo, "switch", "-c", "elsewhere")
    agents = fagent.install(box, BUILD)
    box.open()
    args = ("feature", "--in", repo, "--set", "goal=Gift cards", "--json")
    _, build, _, land = box.json("pdx", "recipe", "run", *args)["tasks"]
    assert box.wait_for_task(land["id"], "done", "failed")["status"] == "done"
    assert box.git(repo, "show", f"main:{build['id']}.txt") == "Build: Gift cards"
    assert box.git(repo, "log", "-1", "--format=%b", "main").startswith("Gift cards\n")
    claims = [(entry["role"], entry["scope_id"]) for entry in agents.log("claim")]
    assert claims == [(role, build["scope_id"]) for role in ("greed", "war", "greed")]
    assert box.git(repo, "branch", "--show-current") == "elsewhere"


def test_a_role_from_config_alone_works_a_recipe_that_toil_runs(box):
    repo = box.repo()
    box.write_config("roles/scribe.md", "You keep the notes.\n")
    scribe = {"claims": ["write"], "prompt": "roles/scribe.md"}
    box.write_config("agents.toml", {"agents": {"scribe": scribe}})
    step = {"name": "notes", "capability": "write", "title": "Notes", "land": True}
    box.write_config("recipes/notes.toml", {"steps": [step]})
    agents = fagent.install(
        box,
        on("triage", do("run", argv=["pdx", "recipe", "run", "notes"])),
        on("write", do("write", path="NOTES.md"), do("commit")),
        roles=(*fagent.ROLES, "scribe"),
    )
    box.open()
    triage = box.add("Write it down", "--in", repo)
    box.wait((repo / "NOTES.md").exists)
    assert agents.log("commit")[0]["role"] == "scribe"
    assert box.sql("SELECT DISTINCT chain_id FROM tasks") == [{"chain_id": triage}]


def test_an_intake_event_runs_a_recipe_only_once_it_is_opened(box):
    repo = box.repo()
    box.write_config("supervisor.toml", {"recipes": {"intake": {"bugfix": {"dirs": [str(repo)]}}}})
    fagent.install(box, BUILD)
    box.open()
    assert "not open to intake" in box.intake("x", recipe="feature", set={"goal": "x"})["error"]
    *_, land = box.intake("x", recipe="bugfix", set={"bug": "NaN"})["data"]["task_ids"]
    assert box.wait_for_task(land, "done", "failed")["status"] == "done"
    assert sorted(file.read_text() for file in repo.glob("*.txt")) == ["Fix: NaN", "Reproduce: NaN"]
