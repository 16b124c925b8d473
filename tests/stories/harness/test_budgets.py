"""A model that would go on for ever is stopped, on the real harnesses."""

import pytest

from pdx.harness.usage.spending import RESIDENT_CALLS
from tests.support.harness.model import INPUT_TOKENS, OUTPUT_TOKENS, say, shell

pytestmark = pytest.mark.harness
# Each budget is used up by the fifth response.
RESPONSES = 5
# Claude logs a response a moment late, and a scripted model can answer again within that moment.
MOST_REQUESTS = RESPONSES + 4


def first_war_loops(scripted):
    @scripted.part
    def war(me):
        yield from me.claim()
        while len(scripted.cast("war")) == 1:
            yield from me.sh("true")
        yield from me.finish()


@pytest.mark.parametrize("limit", ["run_tokens", "run_usd", "day_usd"])
def test_a_loop_is_stopped_by_its_budget_and_resumes_when_that_is_raised(scripted, box, limit):
    each = INPUT_TOKENS + OUTPUT_TOKENS if limit == "run_tokens" else scripted.price
    scripted.configure(budgets={limit: RESPONSES * each})
    first_war_loops(scripted)
    scripted.open()
    task = scripted.execute()

    (alert,) = scripted.wait(box.alerts, "the alert")
    looper = scripted.cast("war")[0]
    scripted.wait_for_exit(looper)
    assert alert["kind"] == "budget"
    assert f"pdx budget raise {limit}" in alert["body"]
    assert (box.task(task)["status"], box.task(task)["attempts"]) == ("queued", 0)
    assert scripted.cast("war") == [looper]
    assert 2 <= len(looper.requests) <= MOST_REQUESTS

    box.run("pdx", "budget", "raise", limit, 100 * RESPONSES * each)
    assert scripted.wait_for_task(task)["attempts"] == 1


def test_pausing_by_hand_stops_a_run_and_keeps_its_attempt(scripted, box):
    first_war_loops(scripted)
    scripted.open()
    task = scripted.execute()
    scripted.wait(lambda: scripted.cast("war"), "War's first request")

    box.run("pdx", "pause")
    scripted.wait_for_exit(scripted.cast("war")[0])
    assert (box.task(task)["status"], box.task(task)["attempts"]) == ("queued", 0)

    box.run("pdx", "resume")
    assert scripted.wait_for_task(task)["attempts"] == 1


def test_an_interactive_loop_ends_its_turn_and_stays_open(scripted, box):
    budget = RESPONSES * (INPUT_TOKENS + OUTPUT_TOKENS)
    box.write_config("supervisor.toml", {"budgets": {"run_tokens": budget}})

    @scripted.part
    def greed(me):
        yield from me.claim()
        while True:
            yield from me.sh("true")

    scripted.open()
    task = box.add("Design it", "--to", "design", "--in", scripted.repo)

    scripted.wait(lambda: box.alerts("budget"), "the alert")
    (designer,) = scripted.cast("greed")
    session = scripted.launch(designer)["name"]
    scripted.wait(lambda: "Stop now" in box.screen(session), "the reason on her screen")
    scripted.wait_for_activity(designer, "idle")
    assert len(designer.requests) <= MOST_REQUESTS
    assert box.task(task)["status"] == "claimed"


def test_past_the_days_budget_pandora_stops_looping_and_still_answers_a_person(scripted, box):
    box.write_config("supervisor.toml", {"budgets": {"day_tokens": 1}})
    marker = box.root / "tmp" / "answered"

    @scripted.part
    def pandora(me):
        while "Are you there" not in me.request.news:
            yield shell("pithos inbox")
        yield shell(f"touch {marker}")

    her = scripted.open()
    scripted.wait(lambda: len(her.requests) > RESIDENT_CALLS, "her calls to run out")
    scripted.wait(lambda: "this turn ends here" in box.screen(), "the reason on her screen")
    scripted.wait_for_activity(her, "idle")

    scripted.type("Are you there")
    scripted.wait(lambda: "Are you there" in box.screen(), "the typed words")
    scripted.type("Enter")
    scripted.wait(marker.exists, "her answer")
    assert len(her.requests) < 2 * RESIDENT_CALLS


@pytest.mark.parametrize("kind", ["pi"])
def test_what_a_person_types_in_the_middle_of_her_turn_renews_her_calls(scripted, box):
    box.write_config("supervisor.toml", {"budgets": {"day_tokens": 1}})
    waits, go, marker = (box.root / "tmp" / name for name in ("waits", "go", "answered"))

    @scripted.part
    def pandora(me):
        yield say("Good evening.")
        for _ in range(RESIDENT_CALLS - 1):
            yield shell("true")
        yield shell(f"touch {waits}; until test -e {go}; do sleep 0.05; done")
        yield shell(f"touch {marker}")

    scripted.open()
    scripted.ask("Begin")
    scripted.wait(waits.exists, "her last call")
    scripted.ask("Are you there")
    scripted.wait(lambda: not box.sql("SELECT 1 FROM halts"), "her calls to be renewed")
    go.touch()
    scripted.wait(marker.exists, "her answer")
