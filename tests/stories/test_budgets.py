"""Time limits and pausing by hand. Money and tokens need a harness: see harness/."""

from tests.support import fagent
from tests.support.fagent import do, on


def test_a_run_past_its_time_is_stopped_and_resumes_when_the_limit_is_raised(box):
    fagent.install(box, on("triage", do("hang", first=1), title="Endless"), on("design"))
    box.write_config("supervisor.toml", "# Mine.\n[budgets]\nrun_seconds = 0.5 # short\n")
    box.open()
    task = box.add("Endless")

    (alert,) = box.wait(box.alerts, "an alert")

    assert "pdx budget raise run_seconds" in alert["body"]
    assert box.wait_for_task(task, "queued")["attempts"] == 0
    box.wait_for_task(box.add("Other work", "--to", "design"), "done")
    assert box.task(task)["status"] == "queued"
    box.run("pdx", "budget", "raise", "run_seconds", "3600")
    assert box.wait_for_task(task, "done")["attempts"] == 1
    assert box.task(alert["id"])["status"] == "done"
    written = (box.paths.user / "supervisor.toml").read_text()
    assert written == "# Mine.\n[budgets]\nrun_seconds = 3600 # short\n"
    cost = box.json("pdx", "cost", "--json")
    assert (cost["total"]["usd"], cost["total"]["tokens"]) == (None, None)
    assert "unknown" in box.run("pdx", "cost").stdout


def test_a_pause_stops_launches_but_not_pandora_and_no_agent_can_lift_it(box):
    agents = fagent.install(box)
    box.run("pdx", "pause")
    box.open()
    task = box.add("Waits")
    box.run("pdx", "tell", "pandora", "Are you there?")
    as_pandora = {"PITHOS_RUN_ID": agents.wait_for("message", role="pandora")["run_id"]}

    for command in (["resume"], ["budget", "raise", "day_usd", "500"]):
        assert "Only a person" in box.error("pdx", *command, env=as_pandora)["message"]

    assert agents.log("start", role="toil") == []
    box.run("pdx", "resume")
    box.wait_for_task(task, "done")
