"""When a reading is queued, and how one ends without troubling anybody."""

from math import inf

import pytest

from pdx.config.load import load
from pdx.config.sections.budgets import Budgets
from pdx.config.sections.supervisor import Supervision
from pdx.domain.errors import ConfigError
from pdx.domain.launches import Verdict
from pdx.store import claims
from pdx.store.supervision import budgets, launches, pauses
from pdx.supervisor import budgeting, consequences, starting, unresponsive
from pdx.supervisor.actions import Start
from pdx.supervisor.box import Box


def daemon(scene):
    return Box(scene.paths, scene.store, {}, scene.box.env, {}, {})


def assert_ended_quietly(scene, words):
    assert scene.task(scene.reading.id).status == "cancelled"
    assert scene.alerts() == scene.sql("SELECT * FROM pauses") == []
    assert scene.sql("SELECT * FROM holds") == scene.view()["waiting"] == []
    [told] = scene.cli.json("pdx", "report", "--json")["fruitless_readings"]
    assert words in told["reason"]


def test_a_box_has_her_only_when_it_asks_and_a_role_of_your_own_keeps_the_name(box):
    assert "curator" not in load(box.paths).rules.roles
    box.write_config("agents.toml", {"agents": {"curator": {"tier": "light"}}})
    assert load(box.paths).rules.has_curator
    own = {"claims": ["tidy"], "harness": {"kind": "command", "argv": ["true"]}}
    box.write_config("agents.toml", {"agents": {"curator": own}})
    assert not load(box.paths).rules.has_curator
    box.write_config("supervisor.toml", {"curator": {"enabled": True}})
    with pytest.raises(ConfigError, match="needs that name for the curator"):
        load(box.paths)


def test_she_waits_for_enough_work_for_quiet_and_for_an_idle_box(scene):
    scene.configure(curator={"after_tasks": 2, "quiet_seconds": 600})
    scene.work(denied="git push")
    assert (scene.look(), scene.wait) == (None, inf)
    assert "1 more task to end" in scene.standing()

    scene.work()
    assert (scene.look(), round(scene.wait)) == (None, 599)
    scene.clock.advance(600)
    scene.add("triage")
    assert scene.look() is None
    held = scene.start("triage")
    assert scene.look() is None
    scene.do(claims.complete, *held, {})
    scene.end(held[0])
    scene.do(pauses.pause, pauses.BOX, "By hand", None)
    assert scene.look() is None
    assert "once the box is resumed" in scene.standing()
    scene.do(pauses.resume, pauses.BOX)

    # Greed waits for the person, perhaps all night.
    scene.add("design")
    scene.report(scene.start("design")[0], "idle")
    # So does work that cannot be launched, and work behind a run that the person has taken over.
    scene.add("triage")
    scene.do(pauses.pause, pauses.launch_key("toil", "global"), "It cannot start", None)
    scene.add("execute", scope_id=(zoo := scene.repo("zoo")))
    scene.report(taken := scene.start("execute", zoo)[0], "idle")
    scene.box.sql("UPDATE runs SET mode = 'hitl' WHERE id = ?", taken)
    scene.add("execute", scope_id=zoo)
    assert scene.look() == scene.look() is not None
    assert scene.standing().endswith("is queued.")


def test_nothing_is_read_twice_and_nothing_of_her_own_or_of_another_repo(scene):
    scene.work()
    scene.check("all is well", passed=True)
    assert scene.look() is None
    scene.work(denied="earlier call")
    assert "earlier call" in scene.begin()
    scene.event("gate.denied", task_id=scene.reading.id, summary="her own")
    scene.complete()

    scene.work()
    assert scene.look() is None
    assert "nothing new has gone wrong" in scene.standing()
    scene.work(denied="second")
    scene.work(scene.repo("zoo"), denied="elsewhere")
    body = scene.begin()
    assert [it for it in ("second", "earlier call", "her own", "elsewhere") if it in body] == [
        "second"
    ]


def test_what_is_a_month_old_is_not_read(scene):
    scene.work(denied="long ago")
    scene.clock.advance(31 * 86400)
    scene.work()
    assert scene.look() is None


@pytest.mark.parametrize(("usd", "tokens", "key"), [(1.2, 10, "usd"), (None, 10**6, "tokens")])
def test_her_budget_ends_her_reading_until_tomorrow_and_stops_nothing_else(scene, usd, tokens, key):
    scene.work(denied="git push")
    scene.begin()
    assert budgeting.money_left(daemon(scene), scene.reading.id) == 1
    scene.spend(scene.run, usd, tokens)
    launch = scene.do(launches.get, scene.run)
    assert scene.do(budgets.place_for, Budgets(), launch).setting == f"curator_{key}"
    remains = consequences.Remains(0, Verdict("ok"), "")
    scene.do(consequences.settle, launch, "budget", remains, Supervision())
    scene.do(launches.gone, scene.run, 0)
    assert_ended_quietly(scene, "reached a budget")

    other = scene.work(denied="again")
    assert not budgeting.stops_launch(daemon(scene), other)
    assert scene.look() is None
    assert 0 < scene.wait <= 25 * 3600
    scene.clock.advance(scene.wait + 1)
    assert "git push" in scene.begin()


def test_she_does_not_use_up_the_day(scene):
    scene.configure(budgets={"day_usd": 0.9})
    scene.work(denied="git push")
    assert scene.look() is None
    assert "no room for budgets.curator_usd" in scene.standing()
    scene.cli.run("pdx", "budget", "raise", "curator_usd", "0.5")
    assert scene.look()


def fails(scene):
    scene.do(claims.fail, scene.run, scene.reading.id, scene.reading.fencing_token, "No idea.")
    return "No idea."


def is_refused(scene):
    remains = consequences.Remains(1, Verdict("model", "No such model."), "")
    launch = scene.do(launches.get, scene.run)
    scene.do(consequences.settle, launch, "exited", remains, Supervision())
    return "No such model."


def stalls(scene):
    unresponsive.report_stall(daemon(scene), scene.do(launches.get, scene.run), 1800)
    assert scene.do(launches.get, scene.run).phase == "terminating"
    return "no progress"


def overruns(scene):
    budgeting.stop_overrun(daemon(scene), scene.do(launches.get, scene.run), 7201)
    return "of its budget"


@pytest.mark.parametrize("mishap", [fails, is_refused, stalls, overruns])
def test_her_trouble_is_one_line_of_the_report_and_is_not_tried_again(scene, mishap):
    scene.work(denied="git push")
    scene.begin()
    words = mishap(scene)
    scene.end(scene.run)
    assert_ended_quietly(scene, words)
    scene.work()
    assert scene.look() is None


def test_a_launch_that_fails_pauses_nothing(scene):
    harness = {"kind": "command", "argv": ["no-such-program"]}
    scene.box.write_config("agents.toml", {"agents": {"curator": {"harness": harness}}})
    scene.work(denied="git push")
    scene.reading = scene.task(scene.look())
    action = Start(scene.config.rules.roles["curator"], scene.shop, "curate", scene.reading.id)
    starting.start(daemon(scene), action, "run_hers")
    assert_ended_quietly(scene, "no-such-program")


def test_she_stays_while_there_is_room_and_goes_when_turned_off(scene):
    scene.work(denied="git push")
    scene.begin()
    scene.add("triage")
    assert scene.look() == scene.reading.id
    scene.configure(curator={"enabled": False})
    assert scene.look() is None
    assert scene.do(launches.get, scene.run).phase == "terminating"
    assert "is off" in scene.standing()


def test_nobody_else_queues_her_work(scene):
    refusal = scene.cli.error("pdx", "add", "Learn", "--to", "curate", "--json")
    assert "Only the box queues" in refusal["message"]


def test_she_leaves_a_local_models_server_to_other_work_and_comes_back(scene):
    scene.work(denied="git push")
    scene.begin()
    scene.add("triage")
    other = scene.start("triage")
    assert scene.look() == scene.reading.id
    scene.box.sql("UPDATE runs SET is_local = 1 WHERE id IN (?, ?)", scene.run, other[0])
    assert scene.look() is None
    scene.end(scene.run)
    scene.do(claims.complete, *other, {})
    scene.end(other[0])
    assert "git push" in scene.begin()


def test_no_host_may_take_her(box):
    far = {"kind": "ssh", "target": "far", "roles": ["curator"]}
    box.write_config("supervisor.toml", {"hosts": {"far": far}})
    with pytest.raises(ConfigError, match="always stays with the box"):
        load(box.paths)
