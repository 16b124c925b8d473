import time

import pytest

from pdx.domain.errors import Invalid
from pdx.store import enqueue
from pdx.store.records import runs
from pdx.store.supervision import launches, spending
from tests.support.cli import InProcess
from tests.support.store import StoreDriver


@pytest.mark.parametrize("variable", ["PITHOS_RUN_ID", "PDX_HOOK", "PDX_REPO"])
@pytest.mark.parametrize("command", ["budget raise day_usd 999", "resume", "approve a"])
def test_nothing_that_the_box_starts_can_act_as_a_person(cli, variable, command):
    refused = cli.run("pdx", *command.split(), env={variable: "x"}, check=False)
    assert "Only a person may" in refused.stderr
    assert cli.json("pdx", "budget", "show", "--json")["budgets"]["day_usd"] == 100


def test_the_alert_at_a_chains_cap_gives_a_command_that_raises_it(box):
    driver, cli = StoreDriver(box.paths.data, max_chain_depth=0), InProcess(box)
    driver.add("triage")
    run_id, _, _ = driver.claim("triage")
    work = {"scope_id": "global", "capability": "triage", "title": "More", "body": "More."}
    with pytest.raises(Invalid, match="chain_depth"):
        driver.do(enqueue.enqueue, run_id=run_id, **work)

    (alert,) = driver.sql("SELECT body FROM tasks WHERE capability = 'escalate'")
    cli.run(*alert["body"].rpartition("a person runs: ")[2].split())
    assert cli.json("pdx", "budget", "show", "--json")["caps"]["chain_depth"] == 1


def test_the_limits_are_shown_with_todays_spending_and_what_they_cannot_see(box):
    driver = StoreDriver(box.paths.data)
    for usd in (12.5, None):
        run = driver.do(runs.get, driver.run())
        driver.do(launches.intend, run, capability="triage", name=run.id, for_task_id=None)
        totals = dict.fromkeys(spending.COUNTS, 1) | {"cost_usd": usd}
        driver.clock.now = time.time()
        driver.do(spending.record, driver.do(launches.get, run.id), totals, "m")

    shown = InProcess(box).run("pdx", "budget", "show").stdout
    assert "200 agent-made tasks" in shown
    assert "Spent today: $12.50" in shown
    assert "No cost is known for 1 of today's runs" in shown
