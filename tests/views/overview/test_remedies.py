"""For every kind of waiting item: run the command that is shown, and see the item go."""

import ast
import shlex
import shutil
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import get_args

import pytest

import pdx
from pdx.config.sections.budgets import Budgets
from pdx.domain.errors import Invalid, ProcessError
from pdx.domain.launches import Verdict
from pdx.domain.records import SYSTEM_RUN
from pdx.integrations import outages
from pdx.store import alert_answers, claims, supersede
from pdx.store.graph import alerts
from pdx.store.records import tasks
from pdx.store.supervision import approvals, budgets, endings, holdups, setbacks
from pdx.views.overview.shapes import WaitKind
from tests.releases.installed import Installation
from tests.support import fagent
from tests.support.cli import InProcess
from tests.support.fagent import do, on
from tests.support.forges.following import Following
from tests.support.hosts.nearby import Nearby
from tests.support.hosts.puppets import Puppets
from tests.support.recorded_box import RecordedBox
from tests.support.scheduling import ScheduledBox
from tests.support.services.webhook import webhook
from tests.workspace.conftest import driver, inside  # noqa: F401

# ruff: noqa: F811
COVERED = set()
# A URL is first tried when there is something to send.
SEND_A_REPORT = {"report": {"at": "07:30"}}


def covers(*kinds):
    """Gives the test a `kind`, which `shown` holds it to."""
    COVERED.update(kinds)
    return pytest.mark.parametrize("kind", kinds)


def waiting(box):
    return InProcess(box).json("pdx", "status", "--json")["waiting"]


def shown(box, kind):
    """The command of the only item, as the screen gives it."""
    (item,) = box.wait(lambda: [e for e in waiting(box) if kind in (e["kind"], e["alert_kind"])])
    assert len(waiting(box)) == 1
    assert item["command"] in InProcess(box).run("pdx", "status").stdout
    return item["command"]


def obey(box, kind):
    argv = shlex.split(shown(box, kind))
    (InProcess(box) if argv[0] == "pdx" else box).run(*argv)


@pytest.fixture
def recorded(box):
    made = RecordedBox(box.paths.data, box.home)
    made.clock.now = time.time() - 60
    return made


@covers("approval")
def test_the_same_call_from_two_runs(box, recorded, kind):
    recorded.add()
    recorded.add()
    asked = [recorded.ask(recorded.start("triage")[0]) for _ in range(2)]
    obey(box, kind)
    assert [recorded.do(approvals.get, each).status for each in asked] == ["approved"] * 2
    assert waiting(box) == []


@covers("pause")
def test_a_pause_by_hand(box, recorded, kind):
    InProcess(box).run("pdx", "pause")
    obey(box, kind)
    assert waiting(box) == []


def break_one(recorded, kind, reason="The database is down."):
    task = recorded.add()
    recorded.sql("UPDATE tasks SET max_attempts = 1")
    held = recorded.start("triage")
    if kind == "task_failed":
        recorded.do(claims.fail, *held, reason)
    elif kind == "interrupt":
        recorded.do(endings.interrupt, held[0], reason)
    else:
        recorded.do(endings.cleanup, held[0], "It exited with 1.", evidence=reason)
    recorded.end(held[0])
    return task


@covers("alert", "task_failed", "interrupt", "dead_letter")
def test_three_tasks_that_broke_of_one_cause(box, recorded, kind):
    broken = [break_one(recorded, kind) for _ in range(3)]
    obey(box, kind)
    assert [recorded.task(each).status for each in broken] == ["queued"] * 3
    assert waiting(box) == []


@pytest.mark.parametrize("kind", ["task_failed", "dead_letter"])
def test_two_causes_are_two_items(box, recorded, kind):
    for reason in ("No database.", "No network.", "No database."):
        break_one(recorded, kind, reason)
    assert [len(item["also"]) for item in waiting(box)] == [1, 0]


@pytest.mark.parametrize("taken_up", [False, True])
@pytest.mark.parametrize("how", ["cancel", "drop", "supersede"])
def test_an_alert_goes_with_its_task(box, recorded, how, taken_up):
    task = break_one(recorded, "task_failed")
    held = taken_up and recorded.start("escalate")
    if how == "supersede":
        why = {"reason": "Better.", "body": "New.", "origin": "person"}
        recorded.do(supersede.supersede, run_id=SYSTEM_RUN, task_id=task, **why)
    else:
        InProcess(box).run("pdx", "task", how, task)
    assert waiting(box) == []
    if held and how != "drop":
        recorded.do(claims.complete, *held, {})
    assert recorded.alerts()[0]["completed_at"]


def test_an_alert_is_written_for_pandora_too(recorded):
    break_one(recorded, "task_failed")
    recorded.do(alert_answers.replay, recorded.alerts()[0]["id"])
    recorded.fail()
    first, second = (alert["body"] for alert in recorded.alerts())
    assert "Pandora" not in first
    assert recorded.row(recorded.alerts()[0]["id"])["progress"] == "needed no run"
    assert ("repaired" in first, "repaired 1 time before" in second) == (False, True)


@covers("login_failure", "usage_limit", "provider_outage")
@pytest.mark.parametrize("pause_seconds", [600, 1], ids=["in force", "run out"])
def test_a_harness_that_refuses(box, recorded, kind, pause_seconds):
    verdict = {"login_failure": "login", "usage_limit": "limit", "provider_outage": "outage"}[kind]
    recorded.do(setbacks.harness_refused, "claude", Verdict(verdict, "No."), pause_seconds)
    obey(box, kind)
    assert waiting(box) == []


@covers("launch_failure")
def test_launches_that_fail_in_two_repos(box, recorded, kind):
    for scope in map(recorded.repo, ("api", "shop")):
        limits = {"began": recorded.clock.now, "first_wait": 1, "tries": 1}
        recorded.do(setbacks.launch_failed, "war", scope, "No such program.", **limits)
    obey(box, kind)
    assert waiting(box) == []


@covers("holdup")
def test_a_full_disk(box, recorded, kind):
    task, why = recorded.add(), holdups.Holdup("disk", "The disk is full", "Free some space.")
    recorded.do(holdups.meet, why, task, 600)
    obey(box, kind)
    recorded.do(holdups.review, *recorded.do(holdups.due), False, 1)
    assert (waiting(box), recorded.task(task).claimable) == ([], True)


def stop_a_chain(box, recorded):
    box.write_config("supervisor.toml", {"budgets": {"chain_usd": 5}})
    task = recorded.add()
    stop = budgets.BudgetStop("chain_usd", task, 5.0, task)
    recorded.do(budgets.place, Budgets(chain_usd=5), stop, task)
    return task


@covers("budget")
@pytest.mark.parametrize("dismissed", [False, True])
def test_a_budget_stop_with_or_without_its_alert(box, recorded, kind, dismissed):
    task = stop_a_chain(box, recorded)
    if dismissed:
        InProcess(box).run("pdx", "dismiss", recorded.alerts()[0]["id"])
    obey(box, kind)
    assert (waiting(box), recorded.task(task).claimable) == ([], True)


def test_a_budget_stop_goes_with_its_work(box, recorded):
    task = stop_a_chain(box, recorded)
    assert recorded.do(budgets.outgrown, Budgets(chain_usd=5)) == []
    InProcess(box).run("pdx", "task", "cancel", task)
    fagent.install(box)
    box.open()
    box.wait(lambda: waiting(box) == [], "the stop to go")


@covers("chain_limit")
def test_a_chain_at_its_limit(box, kind):
    cli = InProcess(box)
    cli.run("pdx", "init")
    box.write_config("supervisor.toml", {"limits": {"chain_tasks": 1}})
    cli.run("pdx", "add", "Plan")
    cli.claim(toil := cli.register("toil"))
    cli.enqueue(toil, "One")
    with pytest.raises(AssertionError, match="reached its limit"):
        cli.enqueue(toil, "Two")
    obey(box, kind)
    assert waiting(box) == []
    cli.enqueue(toil, "Two")


@covers("monitor_failed", "schedule_failed")
def test_what_fails_at_each_turn(box, kind):
    cli = ScheduledBox(box)
    if kind == "monitor_failed":
        cli.run("pdx", "monitor", "add", "site", "--", "cat", "state")
        cli.sees(ProcessError("It exited with 7."))
    else:
        repo = box.repo()
        cli.run("pdx", "schedule", "add", "tidy", "--every", "1h", "--title", "Tidy", "--in", repo)
        shutil.rmtree(repo)
        cli.tick(5400)
    obey(box, kind)
    assert waiting(box) == cli.listed(kind.removesuffix("_failed")) == []


def edit_as_shown(box, kind, text):
    """The person's editor writes `text` in whatever file it is given."""
    editor = f"{sys.executable} {box.root / 'editor.py'}"
    (box.root / "editor.py").write_text(f"import sys\nopen(sys.argv[1], 'w').write({text!r})\n")
    shown(box, kind)
    (item,) = box.json("pdx", "status", "--json", env={"EDITOR": editor})["waiting"]
    box.run("sh", "-c", item["command"])
    box.wait(lambda: waiting(box) == [], "the item to go")
    return item


@covers("config_error")
@pytest.mark.parametrize("is_open", [True, False])
def test_an_edit_that_broke_the_config(box, kind, is_open):
    fagent.install(box)
    box.write_config("supervisor.toml", {})
    good = (box.paths.user / "agents.toml").read_text()
    box.open()
    box.write_config("agents.toml", f"colour = 1\n{good}")
    shown(box, kind)
    then = str(time.time())
    if not is_open:
        box.close()

    assert "agents.toml, line 1: colour" in edit_as_shown(box, kind, good)["cause"]

    assert (box.paths.user / "agents.toml").read_text() == good
    assert len(InProcess(box).json("pdx", "status", "--json", "--at", then)["waiting"]) == 1


@covers("outreach_error")
def test_a_misspelt_notification_url(box, kind):
    fagent.install(box)
    box.write_config("urls", "nonesuch://127.0.0.1")
    box.write_config("supervisor.toml", {"notify": {"urls_file": "urls"}, **SEND_A_REPORT})
    box.open()
    with webhook() as endpoint:
        edit_as_shown(box, kind, endpoint.url)
        box.wait(lambda: "Nothing landed" in str(endpoint.taken), "the report")


def test_a_misspelt_url_in_the_environment_and_no_secret_is_lost_on_the_way(box):
    fagent.install(box)
    box.write_config("supervisor.toml", SEND_A_REPORT)
    box.run("pdx", "open", "--detach", env={"PDX_NOTIFY_URLS": "nonesuch://127.0.0.1"})
    argv = shlex.split(shown(box, "outreach_error"))
    assert "would lose it" in box.error(*argv)["message"]
    with webhook() as endpoint:
        box.run(*argv, env={"PDX_NOTIFY_URLS": endpoint.url})
        box.wait(lambda: waiting(box) == [], "the item to go")


def test_a_secret_that_a_new_daemon_lacks(box, recorded):
    fagent.install(box)
    box.open()
    recorded.do(alerts.raise_alert, outages.KIND, "No secret", "Name it.", key=outages.SECRET_LOST)
    with webhook() as endpoint:
        box.write_config("urls", endpoint.url)
        edit_as_shown(box, outages.KIND, '[notify]\nurls_file = "urls"\n')


@covers("kill_failure")
def test_a_run_that_the_daemons_own_tmux_cannot_end(box, kind):
    agents = fagent.install(box, on("design", do("hold")))
    tmux = box.root / "tools/tmux"
    tmux.parent.mkdir()
    tmux.symlink_to(shutil.which("tmux"))
    box.run("pdx", "open", "--detach", env={"PATH": f"{tmux.parent}:{box.env['PATH']}"})
    task = box.add("Design", "--to", "design")
    run = agents.wait_for("hold")["run_id"]
    tmux.unlink()
    tmux.write_text("#!/bin/sh\nexit 1\n")
    tmux.chmod(0o755)
    box.run("pdx", "run", "kill", run)
    box.wait(lambda: box.alerts(kind), "the alert")
    InProcess(box).run("pdx", "task", "cancel", task)

    obey(box, kind)

    box.wait(lambda: waiting(box) == [], "the item to go")
    assert run not in str(box.sql("SELECT run_id FROM launches WHERE ended_at IS NULL"))


@covers("reconciler_stuck")
def test_a_step_that_keeps_failing_is_told_anew_until_it_works(box, kind):
    fagent.install(box)
    box.open()
    refuse = "BEFORE UPDATE OF ended_at ON launches BEGIN SELECT raise(ABORT, 'bad sector'); END"
    box.sql(f"CREATE TRIGGER no_ending {refuse}")
    box.add("Its run cannot be closed")

    obey(box, kind)

    box.wait(lambda: [e["status"] for e in box.alerts(kind)] == ["done", "queued"], "a new alert")
    assert "bad sector" in waiting(box)[0]["cause"]
    box.sql("DROP TRIGGER no_ending")
    box.wait(lambda: waiting(box) == [], "the item to go")
    assert [each["role"] for each in fagent.Fagent(box).log("start")].count("pandora") == 1


@covers("upgrade_failure")
def test_a_version_that_could_not_take_over(box, kind):
    ours = Installation(box.root / "ours").install()
    fagent.install(box, python=ours.python)
    box.run(ours.pdx, "open", "--detach")
    new = shutil.copytree(ours.package, box.root / "new")
    with (new / "daemon/chores.py").open("a") as chores:
        chores.write("import os\nassert 'NEEDED' in os.environ, 'NEEDED is not set'\n")
    ours.install(new)
    box.wait(lambda: box.alerts(kind), "the alert")

    box.run(ours.pdx, *shlex.split(shown(box, kind))[1:], env={"NEEDED": "1"})

    assert box.json(ours.pdx, "status", "--json")["waiting"] == []


def test_a_restart_is_for_a_person_with_an_open_box(box, recorded):
    assert "pdx open" in box.error("pdx", "daemon", "restart")["message"]
    agent = {"PITHOS_RUN_ID": recorded.run()}
    assert "Only a person" in box.error("pdx", "daemon", "restart", env=agent)["message"]


def test_a_post_that_was_dropped_is_past_repair(box, recorded):
    alert = (alerts.raise_alert, outages.KIND, "Discord refused a post", "That post is dropped.")
    recorded.do(*alert, key="discord:dropped:1")
    assert "see pdx show" in InProcess(box).run("pdx", "status").stdout
    obey(box, outages.KIND)
    assert recorded.do(*alert, key="discord:dropped:1") is None
    assert waiting(box) == []


def test_dismiss_takes_several_alerts_and_nothing_else(box, recorded):
    cli, task = InProcess(box), break_one(recorded, "task_failed")
    break_one(recorded, "interrupt")
    ids = [alert["id"] for alert in recorded.alerts()]
    assert "pdx task drop" in cli.error("pdx", "dismiss", ids[0], task)["message"]
    agent = {"PITHOS_RUN_ID": recorded.run()}
    assert "Only a person" in cli.error("pdx", "dismiss", *ids, env=agent)["message"]
    assert len(waiting(box)) == 2

    answer = cli.json("pdx", "dismiss", *ids, ids[0][:-1], "--json")

    assert [each["id"] for each in answer["dismissed"]] == ids
    assert (waiting(box), recorded.task(task).status) == ([], "failed")
    assert "no longer waits" in cli.error("pdx", "dismiss", ids[0])["message"]


def titled(driver, start):
    with driver.store.read() as tx:
        return tasks.get(tx, tx.value("SELECT id FROM tasks WHERE title GLOB ?", (f"{start}*",)))


def lands(box, driver, file):
    driver.drain()
    driver.review()
    assert (waiting(box), (driver.repo / file).exists()) == ([], True)


@covers("held")
def test_held_work(box, driver, kind):
    driver.held()
    assert ": unchecked, see pdx diff" in InProcess(box).run("pdx", "status").stdout
    obey(box, kind)
    lands(box, driver, "a.txt")


@pytest.mark.parametrize("fault", ["conflict", "check"])
def test_a_change_that_cannot_land_is_mended_and_never_just_replayed(box, driver, fault):
    driver.configure(check=["sh", "-c", "! grep -q Bad README.md"])
    land = driver.finished(files={"README.md": "Bad\n"})
    if fault == "conflict":
        driver.commit(driver.repo, {"README.md": "Theirs\n"})
    driver.drain()
    (item,), (alert,) = waiting(box), box.alerts()
    assert "replay" not in f"{item['command']} {item['actions']} {alert['body']}"
    assert driver.sweep()
    assert "replay" not in InProcess(box).run("pdx", "status").stdout
    with driver.store.write() as tx, pytest.raises(Invalid, match="pdx land"):
        alert_answers.replay(tx, alert["id"])

    obey(box, "task_failed")

    driver.drain()
    box.git(driver.worktree_of(land).path, "merge", "-q", "-X", "theirs", "-m", "Catch up", "main")
    driver.do(titled(driver, "Mend: "), {"README.md": "Good\n", "mended": ""})
    lands(box, driver, "mended")


def test_a_held_row_says_that_its_check_passed(box, driver):
    driver.configure(check=["true"])
    driver.held()
    (row,) = InProcess(box).json("pdx", "status", "--json")["planned"]
    assert row["progress"] == "not landed, check passed"


def test_the_line_at_which_a_check_failed_is_on_the_screen(box, driver):
    driver.configure(check=["sh", "-c", "seq 900; test ! -e a.txt || { echo No' 'way; exit 1; }"])
    driver.finished()
    driver.drain()
    for command, times in (("status", 1), ("report", 2)):
        screen = InProcess(box).run("pdx", command).stdout
        assert screen.count("900 No way") == times, screen
        assert "The check failed" in screen


def test_a_landing_with_nothing_in_it(box, driver):
    driver.do(driver.add(land=True).task)
    driver.drain()
    obey(box, "task_failed")
    assert waiting(box) == []


@covers("landing")
def test_a_landing_that_waits_for_the_persons_checkout(box, driver, kind):
    driver.finished()
    (driver.repo / "a.txt").write_text("Mine.\n")
    driver.drain()
    obey(box, kind)
    driver.review()
    lands(box, driver, "a.txt")


@covers("landing_waits")
def test_landings_that_wait_for_a_red_trunk(box, driver, kind):
    driver.configure(check=["test", "-e", "fixed"])
    for name in "ab":
        driver.finished(name, {name: ""})
    driver.drain()
    obey(box, kind)
    driver.do(titled(driver, "Make "), {"fixed": ""})
    driver.drain()
    lands(box, driver, "b")


@covers("worktree_missing")
def test_a_worktree_that_was_deleted(box, driver, kind):
    shutil.rmtree(driver.do(driver.add(worktree=True).task, {"a.txt": "a\n"}))
    driver.sweep()
    obey(box, kind)
    lands(box, driver, "a.txt")


def strand(driver):
    """Returns a land task, and the cancelled task that it waits for."""
    first = driver.add(land=True)
    path = driver.do(first.task, {"a.txt": "a\n"})
    driver.cancel(more := driver.add("More", path, after=[first.task.id]).task)
    driver.sweep()
    return first.land, more


@covers("landing_stuck")
def test_a_landing_behind_cancelled_work(box, driver, kind):
    strand(driver)
    obey(box, kind)
    lands(box, driver, "a.txt")


@pytest.mark.parametrize("how", ["replay", "cancel", "drop"])
def test_its_alert_also_goes_when_the_work_returns_or_the_landing_is_given_up(box, driver, how):
    land, cancelled = strand(driver)
    assert shown(box, "landing_stuck")
    InProcess(box).run("pdx", "task", how, (cancelled if how == "replay" else land).id)
    driver.sweep()
    assert waiting(box) == []


@covers("launch_precondition")
def test_a_task_that_could_not_start(box, kind):
    repo = box.repo()
    fagent.install(box)
    box.open()
    box.run("pdx", "pause")
    task = box.add("Build", "--to", "execute", "--in", repo)
    repo.rename(away := box.root / "away")
    box.run("pdx", "resume")
    shown(box, kind)
    away.rename(repo)
    obey(box, kind)
    box.wait_for_task(task, "done")
    assert waiting(box) == []


@covers("run_stalled")
def test_a_run_that_hangs(box, kind):
    fagent.install(box, on("triage", do("hang", first=1)))
    box.write_config("supervisor.toml", {"supervisor": {"stall_seconds": 1}})
    box.open()
    task = box.add("Think")
    shown(box, kind)
    box.write_config("supervisor.toml", {})
    obey(box, kind)
    box.wait(lambda: box.alerts(kind)[0]["status"] == "done", "the stall's alert to go")
    obey(box, "interrupt")
    box.wait_for_task(task, "done")
    assert waiting(box) == []


def type_into(box, command, words):
    """Run the command in a terminal of the person's own, and type there."""
    own = (f"{name}={box.env[name]}" for name in ("PDX_DATA_DIR", "PATH", "TMUX_TMPDIR"))
    line = f"env -u TMUX {shlex.join(own)} {command}; cat"
    box.tmux("new-session", "-d", "-s", "person", line)
    box.wait(lambda: box.tmux("list-clients").strip(), "the person to be attached")
    box.tmux("send-keys", "-t", "=person:", words, "Enter")


# It claims, and completes its task only when the person types the answer.
ASKER = """
claimed=$(pithos task claim --capability "$1")
task=$(echo "$claimed" | sed 's/.*"id":"\\([^"]*\\)".*/\\1/')
until [ "$line" = Blue ]; do read -r line; done
pithos task complete "$task" --token 1
exec cat
"""


@covers("escalation", "review", "input")
def test_what_is_answered_in_a_session(box, kind):
    capability = {"escalation": "escalate", "review": "review", "input": "design"}[kind]
    role = "pandora" if kind == "escalation" else "greed"
    harness = {"kind": "command", "argv": ["sh", "-c", ASKER, "sh", capability]}
    box.write_config("agents.toml", {"agents": {role: {"harness": harness}}})
    fagent.install(box, roles=set(fagent.ROLES) - {role})
    task = box.add("Which colour?", "--to", capability)
    box.open()
    box.wait_for_task(task, "claimed")

    type_into(box, shown(box, kind), "Blue")

    box.wait_for_task(task, "done")
    box.wait(lambda: waiting(box) == [], "the item to go")


@covers("dialog")
def test_a_harness_at_its_first_dialog(box, kind):
    program = box.root / "bin/claude"
    program.parent.mkdir()
    program.write_text(
        '#!/bin/sh\ncase "$1" in --version) echo "9.9.9 (Claude Code)"; exit;; esac\n'
        'until [ "$line" = yes ]; do read -r line; done\n'
        'echo {} | pdx hook --run "$PITHOS_RUN_ID" SessionStart\nexec cat\n'
    )
    program.chmod(0o755)
    box.env["PATH"] = f"{program.parent}:{box.env['PATH']}"
    box.open()
    type_into(box, shown(box, kind), "yes")
    box.wait(lambda: waiting(box) == [], "the item to go")


@covers("pull_request_closed")
def test_a_pull_request_that_was_closed_unmerged(box, driver, github, monkeypatch, kind):
    following = Following(driver, github.repo(), monkeypatch)
    following.hosted.close(following.open(wait_for_merge=True).number)
    following.round()
    obey(box, kind)
    driver.drain()
    following.round()
    assert waiting(box) == []
    assert [each["state"] for each in following.hosted.pulls()] == ["closed", "open"]


@covers("pull_request_unmended")
def test_ci_that_still_fails_after_its_last_mend(box, driver, github, monkeypatch, kind):
    following = Following(driver, github.repo(), monkeypatch)
    following.hosted.status(following.open(mend=1).pushed_commit, "failure")
    following.mend()
    following.round()
    obey(box, kind)
    following.mend({"a.txt": "mended\n"})
    following.round()
    assert (waiting(box), following.pull.ci) == ([], "none")


@covers("proposed")
def test_failed_ci_with_no_mend(box, driver, github, monkeypatch, kind):
    following = Following(driver, github.repo(), monkeypatch)
    following.hosted.status(following.open().pushed_commit, "failure")
    following.round()
    obey(box, kind)
    following.mend({"a.txt": "mended\n"})
    following.round()
    assert (waiting(box), following.pull.ci) == ([], "none")


@covers("host_lost", "work_left")
def test_a_run_on_a_host(box, kind):
    puppets, repo = Puppets(box), box.repo()
    box.write_config("supervisor.toml", {"limits": {"bundle_bytes": 10_000}})
    with Nearby(box).configure(lost_seconds=0.5) as far:
        box.open()
        box.add("Work", "--to", "execute", "--in", repo, "--land")
        war = puppets.next()
        if kind == "host_lost":
            far.cut()
        else:
            war.sh("head -c 20000 /dev/urandom >big; git add big; git commit -qm Big")
            war.exit(1)
            assert "limits.bundle_bytes" in box.wait(box.alerts)[0]["body"]
            box.write_config("supervisor.toml", {"hosts": {"far": far.table()}})
        obey(box, kind)
        box.wait(lambda: waiting(box) == [])
        assert puppets.next().task == war.task
        assert kind == "host_lost" or "Big" in box.git(repo, "log", "--branches=pdx/*-saved-*")


def alert_kinds():
    """Every kind that the source gives to a function which raises an alert."""
    found = {kind for _, kind, *_ in setbacks._REFUSALS.values()}
    positions = {"raise_alert": 1, "report_broken": 1, "_alert_once": 2}
    root = Path(pdx.__file__).parent
    for file in root.rglob("*.py"):
        text = file.read_text()
        for node in (
            ast.walk(ast.parse(text)) if "_alert" in text or "report_broken" in text else ()
        ):
            name = ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""
            if name in positions:
                given = ast.unparse(node.args[positions[name]])
                module = ".".join(["pdx", *file.relative_to(root).with_suffix("").parts])
                passed_on = module in (alerts.__name__, setbacks.__name__) and "kind" in given
                found |= set() if passed_on else {eval(given, vars(import_module(module)))}
    return found


def test_no_kind_is_left_without_such_a_test():
    assert {*get_args(WaitKind), *alert_kinds()} == COVERED
