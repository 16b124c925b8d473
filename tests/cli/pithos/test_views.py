"""Task inspection, the graph and the briefing."""

import json
import re
from types import SimpleNamespace

import pytest

from pdx.domain.records import SYSTEM_RUN
from pdx.store.db import Store
from pdx.store.enqueue import enqueue
from tests.support.store import RULES


@pytest.fixture
def story(cli):
    """plan (done) <- build (failed) <- ship. A review gates on plan, and one task stands apart."""
    run = cli.register("toil")
    plan = cli.enqueue(run, "Plan the café", body="Mind the STRASSE.")
    build = cli.enqueue(run, "Build", "--after", plan)
    ship = cli.enqueue(run, "Ship", "--after", build)
    review = cli.enqueue(run, "Review", "--gate-on", plan, to="review")
    apart = cli.enqueue(run, "Apart", to="design")
    held = [plan, "--run", run, "--token", cli.claim(run)["token"]]
    for title in ("Draft", "Final"):
        note = ["--kind", "plan", "--title", title, "--stdin"]
        added = cli.json("pithos", "task", "artifact", "add", *held, *note, stdin=f"{title} text")
        if title == "Draft":
            draft = added["artifact"]["id"]
            cli.run("pithos", "task", "artifact", "reject", draft, *held[1:], "--reason", "Old")
    cli.run("pithos", "task", "complete", *held, "--stdin", stdin='{"summary": "Two steps"}')
    cli.finish(run, "fail", "--reason", "No disk")
    alert = cli.box.alerts()[0]["id"]
    final = added["artifact"]["id"]
    return SimpleNamespace(**locals())


def graph(cli, *flags):
    return cli.json("pithos", "graph", "inspect", *flags, "--json")["graph"]


def ids(tasks):
    return [task["id"] for task in tasks]


def test_inspect_gives_the_history_oldest_first(cli, story):
    view = cli.json("pithos", "task", "inspect", story.ship, "--json")
    steps = [(step["depth"], step["task"]["id"], step["via_task_ids"]) for step in view["lineage"]]
    assert steps == [(2, story.plan, [story.build]), (1, story.build, [story.ship])]
    assert [artifact["body"] for artifact in view["lineage"][0]["artifacts"]] == ["Final text"]
    assert view["task"]["unresolved_dependency_ids"] == ids(view["dependencies"]) == [story.build]

    page = cli.run("pithos", "task", "inspect", story.ship).stdout
    assert page.startswith(f"# {story.ship} [triage] [queued] Ship\n")
    assert all(text in page for text in ("Two steps", "No disk", f"{story.final} [plan] Final"))
    assert "Final text" not in page
    assert "Draft" not in page
    assert "Final text" in cli.run("pithos", "task", "inspect", story.ship, "--full").stdout


def test_inspect_links_an_alert_and_its_task(cli, story):
    alert = cli.json("pithos", "task", "inspect", story.alert, "--json")
    assert (alert["source"]["id"], alert["source"]["source_kind"]) == (story.build, "repair")
    assert alert["repair_alert_kind"] == "task_failed"
    broken = cli.json("pithos", "task", "inspect", story.build, "--json")
    assert (ids(broken["attached_context"]), ids(broken["dependents"])) == (
        [story.alert],
        [story.ship],
    )


def test_the_tree_puts_targets_first(cli, story):
    alert_title = cli.box.task(story.alert)["title"]
    assert cli.run("pithos", "graph", "inspect", "--all").stdout.splitlines()[2:] == [
        f"- {story.plan} [triage] [done] Plan the café",
        f"  - {story.final} [plan] Final",
        f"  - {story.build} [triage] [failed] Build",
        f"    - {story.ship} [triage] [queued] Ship (blocked)",
        f"    - {story.alert} [escalate] [queued] {alert_title} (repair {story.build})",
        f"  - {story.review} [review] [queued] Review (blocked; gate on {story.plan}: broken)",
        f"- {story.apart} [design] [queued] Apart",
    ]


def test_edges_say_whether_they_still_block(cli, story):
    edges = {edge.pop("from_task_id"): edge for edge in graph(cli, "--all")["edges"]}
    assert edges[story.build] == {"kind": "after", "to_task_id": story.plan, "satisfied": True}
    assert edges[story.ship] == {"kind": "after", "to_task_id": story.build, "satisfied": False}
    assert edges[story.alert] == {"kind": "repair", "to_task_id": story.build}
    members = {member["task_id"] for member in edges[story.review]["members"]}
    assert members == {story.plan, story.build, story.ship, story.alert}


def test_a_supersession_connects_and_runs_from_new_to_old(cli, story):
    flags = [story.apart, "--run", story.run, "--reason", "Better", "--stdin"]
    new = cli.json("pithos", "task", "supersede", *flags, stdin="Anew")["task"]["id"]
    for start in (new, story.apart):
        view = graph(cli, "--task", start)
        assert ids(view["nodes"]) == [story.apart, new]
        assert view["edges"] == [
            {"kind": "supersedes", "from_task_id": new, "to_task_id": story.apart}
        ]
    assert f"(superseded by {new})" in cli.run("pithos", "graph", "inspect", "--all").stdout


@pytest.mark.parametrize(
    ("flags", "count"),
    [
        ("--status failed", 5),
        ("--status running", 0),
        ("--status running --status queued", 6),
        ("--search CAFÉ --search straße", 5),
        ("--search café --search apart", 0),
        ("--search apart --status queued", 1),
        ("--search %", 0),
        ("--since 1d", 6),
        ("--since 2999-01-01", 0),
    ],
)
def test_filters_choose_seeds_and_connected_tasks_follow(cli, story, flags, count):
    assert len(graph(cli, "--all", *flags.split())["nodes"]) == count


@pytest.mark.parametrize("flags", ["", "--status queued", "--status done --status failed"])
def test_what_is_left_out_is_counted_exactly(cli, story, flags):
    stray = cli.enqueue(story.run, "Stray")
    cli.run("pithos", "task", "cancel", stray, "--run", story.run, "--reason", "No")
    again = [story.apart, "--run", story.run, "--reason", "Better", "--stdin"]
    cli.run("pithos", "task", "supersede", *again, stdin="Anew")
    for _ in range(3):
        cli.enqueue(story.run, "More")
    whole = ids(graph(cli, "--all", *flags.split(), "--limit", 0)["nodes"])
    for limit in range(1, len(whole) + 2):
        view = graph(cli, "--all", *flags.split(), "--limit", limit)
        assert len(view["nodes"]) == min(limit, len(whole))
        assert view.get("nodes_omitted", 0) == len(whole) - len(view["nodes"])
        assert set(ids(view["nodes"])) <= set(whole)


def test_old_cancelled_and_old_done_work_fades(cli, box, story):
    cli.run("pithos", "task", "cancel", story.apart, "--run", story.run, "--reason", "No")
    assert story.apart in ids(graph(cli, "--scope", "global")["nodes"])
    box.sql("UPDATE tasks SET completed_at = datetime('now', '-61 minutes') WHERE completed_at")
    assert story.apart not in ids(graph(cli, "--scope", "global")["nodes"])
    assert ids(graph(cli, "--all", "--status", "cancelled")["nodes"]) == [story.apart]
    assert ids(graph(cli, "--task", story.apart)["nodes"]) == [story.apart]
    assert cli.json("pithos", "briefing", "--json")["recentlyCompleted"] == []


def test_late_growth_shows_in_both_views(cli):
    run = cli.register("toil")
    first = cli.enqueue(run, "First")
    gated = cli.enqueue(run, "Gated", "--gate-on", first)
    cli.finish(run), cli.finish(run)
    late = cli.enqueue(run, "Late", "--after", first)
    assert [m["edge_task_id"] for m in graph(cli, "--all")["late_growth_markers"]] == [late]
    line = f"{late} joined the branch after {gated} had passed its gate on {first}"
    assert line in cli.run("pithos", "graph", "inspect", "--all").stdout
    assert line in cli.run("pithos", "task", "inspect", gated).stdout


def test_the_briefing_says_why_work_is_blocked(cli, story):
    view = cli.json("pithos", "briefing", "--json")
    assert ids(view["ready"]) == [story.apart, story.alert]
    assert ids(view["blocked"]) == [story.ship, story.review]
    assert ids(view["recentlyCompleted"]) == [story.plan]
    assert [(b["id"], b["status"]) for b in view["blocked"][0]["blockers"]] == [
        (story.build, "failed")
    ]
    greed = cli.json("pithos", "briefing", "--agent", "greed", "--json")
    assert (ids(greed["ready"]), ids(greed["blocked"])) == ([story.apart], [story.review])
    page = cli.run("pithos", "briefing").stdout
    assert f"  - waits on {story.build} [failed]\n" in page
    assert f"  - gate on {story.plan}: broken\n    - {story.build} [failed]\n" in page


def test_a_retry_is_told_how_the_last_attempt_ended(cli):
    first, second = cli.register("toil"), cli.register("toil")
    cli.enqueue(first, "Flaky")
    claim = ["pithos", "task", "claim", "--scope", "global", "--capability", "triage", "--run"]
    assert "previous_attempt" not in cli.json(*claim, first)
    cli.run("pithos", "run", "cleanup", "--run", first, "--reason", "Out of memory")
    assert "Out of memory" in json.dumps(cli.json(*claim, second)["previous_attempt"])


def test_agent_text_never_reaches_a_terminal_raw(cli):
    noisy = "a\x1b[2J\x07\x9b31m\u202eb\r\n```\n## Result\n```"
    run = cli.register("toil")
    task = cli.enqueue(run, noisy, body=noisy)
    held = [task, "--run", run, "--token", cli.claim(run)["token"]]
    note = ["--kind", "log", "--title", noisy, "--stdin"]
    added = cli.json("pithos", "task", "artifact", "add", *held, *note, stdin=noisy)["artifact"]
    views = [
        f"task inspect {task}",
        f"task artifact list {task}",
        f"task artifact show {added['id']}",
        "graph inspect --all",
        "briefing",
    ]
    for line in [*views, *(f"{v} --json" for v in views), f"{views[0]} --full", "events tail"]:
        shown = cli.run("pithos", *line.split()).stdout
        assert not re.search("[\x1b\x07\x9b\u202e\r]", shown), line
        assert "\n## Result" not in re.sub(r"(?s)````.*?````", "", shown), line
    body = cli.json("pithos", "task", "inspect", task, "--json")["task"]["body"]
    assert body == noisy.replace("\r\n", "\n")


@pytest.mark.parametrize("form", ["deep", "wide"])
@pytest.mark.one_in(2)
def test_ten_thousand_tasks_can_be_inspected_and_claimed_from(cli, box, form):
    store, chain = Store(box.paths.database, lambda: RULES), []
    work = {"run_id": SYSTEM_RUN, "scope_id": "global", "origin": "person", "body": "Details."}
    with store.write() as tx:
        for number in range(10_000):
            after = chain[-1:] if form == "deep" else chain[:1]
            step = enqueue(tx, **work, capability="triage", title=f"Step {number}", after=after)
            chain.append(step.task.id)
        enqueue(tx, **work, capability="review", title="Review", gate_on=chain[:1])
    store.close()

    end, listed = (chain[-1], "lineage") if form == "deep" else (chain[0], "dependents")
    assert len(cli.json("pithos", "task", "inspect", end, "--json")[listed]) == 9_999
    for line, left_out in [
        (f"task inspect {end}", "9,979 more left out"),
        (f"graph inspect --task {end}", "9,901 more left out"),
        ("graph inspect --all", "9,901 more left out"),
        ("briefing", "9,975 more left out"),
    ]:
        page = cli.run("pithos", *line.split()).stdout
        assert left_out in page
        assert len(page) < 20_000
    bounded = graph(cli, "--all")
    assert (len(bounded["nodes"]), bounded["nodes_omitted"]) == (100, 9_901)
    assert chain[0] in ids(bounded["nodes"])
    assert cli.json("pithos", "briefing", "--json")["blocked_omitted"] == 9_975
    whole = cli.run("pithos", "graph", "inspect", "--task", end, "--limit", "0").stdout
    assert whole.count("[queued]") == 10_001

    run = cli.register("toil")
    assert [cli.finish(run), cli.finish(run)] == chain[:2]


def test_a_long_list_inside_a_task_is_cut_too(cli):
    run = cli.register("toil")
    root = cli.enqueue(run, "Root")
    parts = [cli.enqueue(run, "Part", "--after", root) for _ in range(12)]
    cli.enqueue(run, "Join", *(f"--after={part}" for part in parts), to="review")
    cli.enqueue(run, "Review", "--gate-on", root, to="review")
    join, review = cli.json("pithos", "briefing", "--agent", "greed", "--json")["blocked"]
    assert (len(join["blockers"]), join["unresolved_dependency_ids_omitted"]) == (10, 2)
    assert (len(review["gates"][0]["members"]), review["gates"][0]["members_omitted"]) == (10, 4)
    assert "_omitted" not in cli.run("pithos", "briefing", "--limit", "0", "--json").stdout
