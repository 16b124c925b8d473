import json
import re
from pathlib import Path

import pytest

from pdx.cli import main
from pdx.domain.errors import Invalid, PdxError
from pdx.recipes import running
from pdx.store import claims
from pdx.store.records import tasks
from pdx.workspace import work


def step(name, **keys):
    return {"name": name, "capability": "execute", "title": name, **keys}


def run(driver, name, run_id=None, **values):
    agent = {"run_id": run_id, "origin": "agent"} if run_id else {}
    with driver.store.write() as tx:
        scope_id = work.scope_at(tx, driver.repo).id
        return running.run(tx, driver.config, name, values=values, scope_id=scope_id, **agent)


def waits_for(box, queued):
    """Each task's targets, by position."""
    ids = [task.id for task in queued]
    sql = "SELECT target_task_id AS id FROM task_edges WHERE task_id = ?"
    return [sorted(ids.index(row["id"]) for row in box.sql(sql, id)) for id in ids]


@pytest.mark.parametrize(
    ("name", "values", "capabilities"),
    [
        ("feature", {"goal": "Gift cards"}, ["design", "execute", "review", "land"]),
        ("bugfix", {"bug": "NaN"}, ["execute", "execute", "land"]),
        ("quick", {"request": "Fix the typo"}, ["execute", "land"]),
        ("review", {}, ["clarify", "review"]),
    ],
)
def test_a_bundled_recipe_is_one_chain_that_shares_one_scope(driver, name, values, capabilities):
    queued = run(driver, name, **values)
    assert [task.capability for task in queued] == capabilities
    assert [task.claimable for task in queued] == [True] + [False] * (len(queued) - 1)
    assert len({task.chain_id for task in queued}) == 1
    assert len({task.scope_id for task in queued if task.capability != "land"}) == 1


@pytest.mark.parametrize(
    ("request_", "title"),
    [
        ("Fix the typo", "Fix the typo"),
        ("Bump it to 1.2. Then run `make test`.", "Bump it to 1.2"),
        ("Sort the list, e.g. By name.\nKeep ties.", "Sort the list, e.g. By name"),
        ("\n Why is cart.py slow? Find out.", "Why is cart.py slow?"),
        ("word " * 40, "word " * 13 + "word…"),
        ("語" * 200, "語" * 71 + "…"),
        (".", "."),
    ],
)
def test_a_title_takes_the_first_sentence_and_the_body_takes_all(driver, request_, title):
    change, _ = run(driver, "quick", request=request_)
    with driver.store.read() as tx:
        body = tasks.body(tx, change.id)
    assert (change.title, body) == (title, request_)


def test_the_manuals_recipe_fans_out_and_waits_for_every_landing(driver, box):
    manual = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
    box.write_config("recipes/upgrade.toml", re.findall(r"```toml\n(.*?)```", manual, re.S)[0])
    queued = run(driver, "upgrade", packages="rich, typer,")
    assert [task.title for task in queued[::2]] == [
        "Upgrade rich",
        "Upgrade typer",
        "Note the upgrades of rich, typer in CHANGELOG.md",
    ]
    assert waits_for(box, queued) == [[], [0], [], [2], [1, 3], [4]]
    assert len({task.scope_id for task in queued[::2]}) == 3
    assert {task.chain_id for task in queued} == {queued[0].id}


def test_steps_over_one_list_pair_up_in_whatever_order_they_are_written(driver, box):
    steps = [
        step("tell", capability="escalate", after=["check"]),
        step("check", for_each="parts", after=["make"]),
        step("make", for_each="parts", worktree=True),
    ]
    box.write_config("recipes/r.toml", {"parameters": {"parts": {"list": True}}, "steps": steps})
    queued = run(driver, "r", parts=["a,b", "c"])
    assert waits_for(box, queued) == [[], [], [0], [1], [2, 3]]
    assert [task.scope_id for task in queued[2:]] == [*(t.scope_id for t in queued[:2]), "global"]


def test_a_value_is_never_read_as_a_template(driver, box):
    recipe = {"parameters": {"a": {}, "b": {}}, "steps": [step("s", body=r"{{a}} {{ b }} \{{b}}")]}
    box.write_config("recipes/r.toml", recipe)
    [task] = run(driver, "r", a=r"{{b}} \1 $(x)", b="{{a}}")
    with driver.store.read() as tx:
        assert tasks.body(tx, task.id) == r"{{b}} \1 $(x) {{a}} {{b}}"


@pytest.mark.parametrize(
    ("steps", "values", "said"),
    [
        ([step("a")], {"goal": " "}, "needs a value for goal"),
        ([step("a")], {"gaol": "x"}, "Did you mean 'goal'"),
        ([step("a")], {"goal": ["x", "y"]}, "takes one value"),
        ([step("a", for_each="parts")], {"parts": "x," * 201}, "over the limit of 200"),
        ([step("build"), step("b", after=["biuld"])], {}, "unknown step, 'biuld'. Did you mean"),
        ([step("a", after=["b"]), step("b", after=["a"])], {}, "cycle: a -> b -> a"),
        ([step("a"), step("a")], {}, r"line \d+: steps\[2\].name repeats"),
        ([step("a", capability="exeute")], {}, "Did you mean 'execute'"),
        ([step("a", body="{{gaol}}")], {}, "not a parameter"),
        ([step("a", body="{goal}")], {}, "takes two braces"),
        ([step("a", for_each="goal")], {}, "list = true"),
        ([step("a", lands=True)], {}, "Did you mean 'land'"),
        (
            [step("a", for_each="parts", worktree=True), step("b", after=["a"], land=True)],
            {},
            "Step b of the recipe r: It follows steps in several worktrees",
        ),
    ],
)
def test_a_fault_creates_nothing(driver, box, steps, values, said):
    parameters = {"goal": {}, "parts": {"list": True, "default": ["x", "y"]}}
    box.write_config("recipes/r.toml", {"parameters": parameters, "steps": steps})
    with pytest.raises(PdxError, match=said):
        run(driver, "r", **{"goal": "x"} | values)
    assert box.sql("SELECT id FROM tasks UNION SELECT scope_id FROM worktrees") == []


def test_an_agent_runs_a_recipe_within_its_chain_and_its_role(driver):
    held = driver.add(capability="triage").task
    queued = run(driver, "bugfix", driver.claim(held), bug="NaN")
    assert {(task.chain_id, task.depth, task.claimable) for task in queued} == {(held.id, 1, False)}
    assert len(run(driver, "feature", driver.start("pandora", "global"), goal="Cards")) == 4
    with pytest.raises(Invalid, match="war"):
        run(driver, "bugfix", driver.start("war", held.scope_id), bug="NaN")


def test_pandora_can_run_a_recipe_and_mend_a_landing_while_she_holds_its_alert(driver):
    broken = driver.add(land=True)
    driver.do(broken.task)
    driver.land(broken.land)
    pandora = driver.start("pandora", "global")
    with driver.store.write() as tx:
        claims.claim(tx, pandora, "global", "escalate")
        assert broken.task.scope_id in tasks.body(tx, broken.land.id)
    assert run(driver, "bugfix", pandora, bug="NaN")[0].claimable
    where = {"scope_id": broken.task.scope_id, "chain": "none"}
    assert driver.add(run_id=pandora, capability="triage", **where).task.claimable
    assert not driver.replay(broken.land).claimable


def test_intake_runs_only_what_config_opens_and_only_where_it_says(driver, box):
    def send(name, directory=None):
        with driver.store.write() as tx:
            return running.run_for_intake(tx, driver.config, name, {"bug": "x"}, directory, "key")

    driver.configure({"recipes": {"intake": {"bugfix": {"dirs": [str(driver.repo)]}}}})
    with pytest.raises(Invalid, match="not open to intake"):
        send("feature")
    with pytest.raises(Invalid, match="one of the `dirs`"):
        send("bugfix", str(box.repo("other")))
    assert send("bugfix")[0].id == send("bugfix")[0].id
    assert box.sql("SELECT origin FROM tasks") == [{"origin": "intake"}] * 3


def test_a_dry_run_draws_the_graph_and_stores_nothing(driver, box, capsys):
    args = ["recipe", "run", "bugfix", "--in", str(driver.repo), "--set", "bug=a=b", "--dry-run"]
    assert main.run("pdx", args) == 0
    assert [line.split() for line in capsys.readouterr().out.splitlines()[1:4]] == [
        ["1", "execute", "worktree", "1", "Reproduce:", "a=b"],
        ["2", "└", "execute", "1", "worktree", "1", "Fix:", "a=b"],
        ["3", "·", "└", "land", "2,", "1", "repo", "Land:", "Fix:", "a=b"],
    ]
    assert box.sql("SELECT id FROM tasks UNION SELECT id FROM scopes") == [{"id": "global"}]


def test_one_broken_recipe_does_not_hide_the_others(driver, box, capsys):
    box.write_config("recipes/broken.toml", "steps = [")
    box.write_config("recipes/review.toml", {"description": "Mine.", "steps": [step("a")]})
    assert main.run("pdx", ["recipe", "list", "--json"]) == 0
    found = {each["name"]: each for each in json.loads(capsys.readouterr().out)["recipes"]}
    assert list(found) == ["broken", "bugfix", "feature", "quick", "review"]
    assert "not valid TOML" in found["broken"]["error"]
    assert found["review"]["description"] == "Mine."
