import pytest

from tests.support.scheduling import ScheduledBox

HOUR = 3600
WAKEUP = ("pithos", "wakeup", "add", "--after", "1h", "--title", "Look again", "--run")
MONITOR = ("pithos", "monitor", "add", "--title", "It moved", "--run")


@pytest.fixture
def cli(box):
    return ScheduledBox(box)


def working(cli, fresh=True):
    """A Toil that holds a task."""
    if fresh:
        cli.run("pdx", "add", "Watch the build")
    run = cli.register("toil")
    return run, cli.claim(run)


def test_a_wakeup_continues_the_chain_until_its_cap(cli, box):
    cli.configure(limits={"chain_depth": 2})
    run, first = working(cli)
    for _ in range(2):
        cli.run(*WAKEUP, run)
        cli.run("pithos", "run", "cleanup", "--run", run, "--reason", "Done")
        box.sql("UPDATE tasks SET status = 'done'")
        cli.tick(2 * HOUR)
        run, _ = working(cli, fresh=False)
    woken = [(t["title"], t["chain_id"], t["depth"]) for t in cli.tasks("agent")]
    assert woken == [("Wakeup: Look again", first["id"], depth) for depth in (1, 2)]
    assert "limit" in cli.error(*WAKEUP, run)["message"]
    assert len(box.alerts("chain_limit")) == 1


def test_pandora_is_woken_by_a_message_so_many_times_a_day(cli):
    cli.configure(timed={"agent_daily": 2})
    for _ in range(2):
        pandora = cli.register("pandora")
        cli.run(*WAKEUP, pandora)
        cli.tick(2 * HOUR)
        [message] = cli.json("pithos", "inbox", "--run", pandora)["messages"]
        assert message["text"].startswith("Wakeup: Look again")
    assert "timed.agent_daily" in cli.error(*WAKEUP, pandora)["message"]


def test_only_a_few_wait_and_only_their_chain_removes_them(cli):
    cli.configure(timed={"agent_pending": 2})
    run, _ = working(cli)
    name = cli.json(*WAKEUP, run)["wakeup"]["name"]
    cli.run(*MONITOR, run, "--", "date")
    assert "timed.agent_pending" in cli.error(*WAKEUP, run)["message"]
    other, _ = working(cli)
    assert cli.json("pithos", "wakeup", "list", "--run", other)["wakeups"] == []
    assert "not yours" in cli.error("pithos", "wakeup", "remove", name, "--run", other)["message"]
    cli.run("pithos", "wakeup", "remove", name, "--run", run)
    cli.run(*WAKEUP, run)


def test_a_monitor_wakes_its_agent_once(cli):
    run, held = working(cli)
    cli.run(*MONITOR, run, "--", "date")
    cli.sees("a", "a", "b")
    [woken] = cli.tasks("agent")
    assert (woken["title"], woken["chain_id"]) == ("It moved", held["id"])
    assert "+b" in woken["body"]
    assert cli.json("pithos", "monitor", "list", "--run", run)["monitors"] == []


def test_a_monitor_that_sees_no_change_gives_up(cli):
    cli.run(*MONITOR, working(cli)[0], "--", "date")
    cli.sees("a")
    # A night in which the box did not run is not a night of watching.
    cli.clock.advance(25 * HOUR)
    cli.sees("a")
    assert cli.tasks("agent") == []
    began = cli.clock.now
    while waiting := cli.box.sql("SELECT next_at FROM monitors"):
        cli.clock.now = waiting[0]["next_at"]
        cli.sees("a")
    assert 23 * HOUR < cli.clock.now - began <= 24 * HOUR
    assert [task["title"] for task in cli.tasks("agent")] == ["No change: It moved"]
    assert cli.listed("monitor") == []


def test_an_agent_is_spared_no_ask_and_sets_nothing_lasting(cli):
    run, _ = working(cli)
    outside = ("--", "touch", "/srv/never-run")
    assert "would ask" in cli.error(*MONITOR, run, *outside)["message"]
    cli.run("pdx", "monitor", "add", "mine", *outside)
    lasting = ("pdx", "schedule", "add", "x", "--every", "1s", "--title", "T")
    assert "pithos wakeup" in cli.error(*lasting, env={"PITHOS_RUN_ID": run})["message"]
