"""What a script written for the original relies on, as seen by running the original."""

import pytest

from tests.support.cli import InProcess


@pytest.fixture
def toil(cli):
    return cli.register("toil")


def inspected(cli, task):
    return cli.json("pithos", "task", "inspect", task, "--json")


def graph_edges(cli):
    graph = cli.json("pithos", "graph", "inspect", "--all", "--json")["graph"]
    return [(edge["kind"], edge["from_task_id"], edge["to_task_id"]) for edge in graph["edges"]]


def supersede(cli, toil, task):
    flags = ["--run", toil, "--reason", "Better.", "--stdin"]
    return cli.json("pithos", "task", "supersede", task, *flags, stdin="Again.")["task"]["id"]


def test_a_task_that_has_not_passed_its_gate_edge_does_not_stop_late_growth(cli, toil):
    a = cli.enqueue(toil, "A")
    b = cli.enqueue(toil, "B", "--gate-on", a)
    assert [cli.finish(toil), cli.finish(toil)] == [a, b]
    c = cli.enqueue(toil, "C", "--gate-on", b)

    late = cli.enqueue(toil, "Late", "--after", a)
    assert [m["edge_task_id"] for m in inspected(cli, b)["late_growth_markers"]] == [late]

    assert cli.claim(cli.register("toil"))["id"] == c
    refused = cli.run(
        *("pithos", "task", "enqueue", "--run", toil, "--scope", "global", "--after", a),
        *("--capability", "triage", "--title", "Later", "--stdin"),
        stdin="Details.",
        check=False,
    )
    assert (refused.returncode, f"{c} still relies" in refused.stderr) == (2, True)


@pytest.mark.parametrize("holding", [False, True])
def test_one_task_can_be_the_target_of_two_kinds_of_edge(cli, toil, holding):
    a = cli.enqueue(toil, "A")
    if holding:
        cli.claim(toil)
    b = cli.enqueue(toil, "B", "--about", a, *([] if holding else ["--after", a]))

    assert graph_edges(cli) == [("about", b, a), ("after", b, a)]
    view = inspected(cli, b)
    assert (view["source"]["id"], view["task"]["unresolved_dependency_ids"]) == (a, [a])
    assert cli.run("pithos", "graph", "inspect", "--all").stdout.count(f"- {b} ") == 1


def test_each_ancestor_says_what_it_waits_for(cli, toil):
    a, other = cli.enqueue(toil, "A"), cli.enqueue(toil, "Other")
    b = cli.enqueue(toil, "B", "--after", a, "--gate-on", other)
    first, second = inspected(cli, cli.enqueue(toil, "C", "--after", b))["lineage"]
    assert (first["task"]["claimable"], second["task"]["claimable"]) == (True, False)
    assert second["task"] == inspected(cli, b)["task"]


@pytest.mark.parametrize("gated_first", [False, True])
def test_a_replacement_is_a_member_if_it_has_an_edge_into_the_branch(cli, toil, gated_first):
    a = cli.enqueue(toil, "A")
    b, aside = cli.enqueue(toil, "B", "--after", a), cli.enqueue(toil, "Aside", "--about", a)
    c = gated_first and cli.enqueue(toil, "C", "--gate-on", a)
    d, better = supersede(cli, toil, b), supersede(cli, toil, aside)
    c = c or cli.enqueue(toil, "C", "--gate-on", a)

    members = inspected(cli, c)["task"]["gates"][0]["members"]
    named = [(member["task_id"], member["canonical_task_id"]) for member in members]
    assert named == [(a, a), (b, d), (d, d), (aside, better)]
    assert cli.run("pithos", "task", "inspect", c).stdout.count(d) == 1


def test_the_briefing_leaves_out_clear_gate_edges(cli, toil):
    done, busy = cli.enqueue(toil, "Done"), cli.enqueue(toil, "Busy")
    cli.enqueue(toil, "C", "--gate-on", done, "--gate-on", busy)
    cli.finish(toil)
    [blocked] = cli.json("pithos", "briefing", "--json")["blocked"]
    assert [gate["target_task_id"] for gate in blocked["gates"]] == [busy]


def test_tasks_are_listed_oldest_first_and_edges_by_kind_source_and_target(cli, toil):
    root = cli.enqueue(toil, "Root")
    middle = [cli.enqueue(toil, f"Step {n}", "--after", root) for n in range(4)]
    newest_first = [flag for task in reversed(middle) for flag in ("--after", task)]
    last = cli.enqueue(toil, "Last", *newest_first, "--about", root)

    view = inspected(cli, last)
    assert [task["id"] for task in view["dependencies"]] == middle
    assert [step["task"]["id"] for step in view["lineage"]] == [root, *middle]
    assert view["lineage"][0]["via_task_ids"] == middle
    assert graph_edges(cli) == sorted(graph_edges(cli))


@pytest.mark.parametrize("command", ["list", "upsert --kind global"])
def test_a_scope_command_makes_a_new_store(box, command):
    database = box.root / "new" / "tasks.sqlite"
    InProcess(box).json("pithos", "scope", *command.split(), env={"PITHOS_DB": database})
    assert InProcess(box).json("pithos", "briefing", "--json", env={"PITHOS_DB": database})["ok"]


def test_a_store_that_a_box_or_a_run_has_lost_is_not_made_anew(box):
    cli = InProcess(box)
    (box.paths.data / "templates").mkdir(parents=True)
    gone = box.root / "gone.sqlite"
    for env in ({}, {"PITHOS_DB": box.paths.database}, {"PITHOS_DB": gone, "PITHOS_RUN_ID": "r"}):
        assert cli.run("pithos", "scope", "list", env=env, check=False).returncode == 1
    assert not gone.exists()
    assert not box.paths.database.exists()


def test_the_help_tree_has_every_spelling_of_a_path(cli):
    groups = {each["name"]: each for each in cli.json("pdx", "--help-json")["subcommands"]}
    kill = next(each for each in groups["run"]["subcommands"] if each["name"] == "kill")
    spellings = kill["command"], kill["fullPath"], kill["pathSegments"]
    assert spellings == ("kill", "pdx run kill", ["pdx", "run", "kill"])


def test_an_empty_target_is_no_edge(cli, toil):
    cli.enqueue(toil, "A", "--after", "", "--gate-on", "")
    assert graph_edges(cli) == []


def test_a_switch_takes_true_or_false(cli, toil, box):
    scope = cli.scope(box.home)
    task = cli.enqueue(toil, "--stdin=false", scope=scope)
    assert inspected(cli, task)["task"]["title"] == "--stdin=false"
    cli.run("pithos", "task", "cancel", task, "--run", toil, "--reason", "Not needed.")
    cli.run("pithos", "scope", "archive", scope)

    def listed(flag):
        return scope in [each["id"] for each in cli.json("pithos", "scope", "list", flag)["scopes"]]

    assert (listed("--all=true"), listed("--all=false")) == (True, False)
    assert "--all" in cli.error("pithos", "scope", "list", "--all=maybe")["message"]


def test_the_global_scope_ignores_a_path(cli, box):
    scope = cli.json("pithos", "scope", "upsert", "--kind", "global", "--path", box.home)["scope"]
    assert (scope["id"], scope["canonical_path"]) == ("global", None)
