"""An open box passes to a newer version, with its runs. The older one is the real release."""

import json
import shutil
import subprocess
import sys

import psutil
import pytest

from pdx.hosts.local.process_tree import MARK, mark_of
from pdx.store import migrations
from pdx.store.maintenance import installation
from pdx.supervisor import presence
from tests.releases.installed import Installation
from tests.support import fagent
from tests.support.box import BIN
from tests.support.fagent import do, on
from tests.support.hosts import runs
from tests.support.services import service_manager

RELEASED_SCHEMA = 9
PDX = BIN / "pdx"


def schema(box):
    return box.sql("PRAGMA user_version")[0]["user_version"]


def daemon(box):
    return psutil.Process(presence.find(box.paths).pid)


def ask_the_gate(command, seconds=0):
    """As a harness of the release's would, with the arguments that it was launched with."""
    hook = 'exec "$PDX_DATA_DIR/bin/pdx" hook --data-dir "$PDX_DATA_DIR" --run {run} '
    hook += f'--ask-seconds {seconds} PreToolUse >> "$HOME/answers"'
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "cwd": "{cwd}"}
    return do("run", argv=["sh", "-c", hook], stdin=json.dumps(call))


class Work:
    """A box that `old` has opened, in which War is halfway through a task in a worktree."""

    def __init__(self, box, old, *opening, check="test -e before -a -e after"):
        self.box, self.repo, self.go = box, box.repo(), box.root / "go"
        rules = [{"decision": "deny", "command": "touch denied", "reason": "Not here."}]
        config = {"landing": {"check": ["sh", "-c", check]}, "gate": {"rules": rules}}
        box.write_config("supervisor.toml", config)
        steps = (
            *(do("write", path="before"), do("wait", path=self.go)),
            *(ask_the_gate("ls"), ask_the_gate("touch denied"), do("heartbeat")),
            *(do("write", path="after"), do("commit")),
        )
        self.agents = fagent.install(box, on("execute", *steps), python=old.python)
        box.run(old.pdx, *(opening or ("open", "--detach", "--max-afk", "3")))
        add = ("add", "Work", "--to", "execute", "--in", self.repo, "--land", "--json")
        queued = box.json(old.pdx, *add)
        self.task, self.land = queued["task"]["id"], queued["land"]["id"]
        self.agents.wait_for("waiting", role="war")
        self.agents.wait_for("idle", role="pandora")
        self.daemon = daemon(box)

    def lands_at_no_cost(self, pdx=PDX):
        box, agents = self.box, self.agents
        self.go.touch()
        for task in (self.task, self.land):
            ended = box.wait_for_task(task, "done", "failed", "dead_letter")
            assert (ended["status"], ended["attempts"]) == ("done", 1), box.describe()
        landed = box.git(self.repo, "ls-tree", "--name-only", "main").split()
        assert landed == ["README.md", "after", "before"]
        allowed, denied = map(json.loads, (box.home / "answers").read_text().splitlines())
        assert allowed["hookSpecificOutput"]["permissionDecision"] == "allow"
        assert "Not here." in denied["hookSpecificOutput"]["permissionDecisionReason"]
        box.run(pdx, "tell", "pandora", "Still there?")
        agents.wait_for("message", role="pandora", text="Still there?")
        assert sorted(each["role"] for each in agents.log("start")) == ["pandora", "war"]
        assert box.alerts() == []
        assert not runs(self.daemon)
        assert box.json(pdx, "status", "--json")["daemon_trouble"] is None
        box.run(pdx, "close")
        box.wait(lambda: not box.processes(), "every process to end")


def test_open_takes_over_from_the_release(box, release):
    work = Work(box, release)
    assert schema(box) == RELEASED_SCHEMA

    checks = box.json("pdx", "doctor", "--json", check=False)["checks"]
    assert "older version" in next(each for each in checks if each["name"] == "daemon")["detail"]
    assert (schema(box), daemon(box)) == (RELEASED_SCHEMA, work.daemon)

    assert "Agents carry on" in box.run("pdx", "open", "--detach").stderr
    assert schema(box) == migrations.head()
    assert len(list(box.paths.data.rglob(f"*-schema-{RELEASED_SCHEMA}.sqlite"))) == 1
    assert presence.find(box.paths).overrides == {"max_afk": 3}

    newer = daemon(box)
    for command in (["status"], ["open", "--detach"]):
        refused = box.run(release.pdx, *command, check=False)
        assert (refused.returncode, "a newer Pandora's Box" in refused.stderr) == (2, True)
    assert daemon(box) == newer
    shutil.rmtree(release.package)
    work.lands_at_no_cost()


def test_any_commands_take_over_once_and_the_daemon_keeps_its_environment(box, release):
    box.env["OF_THE_OPENER"] = "1"
    work = Work(box, release)
    del box.env["OF_THE_OPENER"]

    at_once = "pdx status & a=$!; pithos scope list & b=$!; pdx run list && wait $a && wait $b"
    box.run("sh", "-c", at_once, env={"OF_THE_CALLER": "1"})

    assert presence.find(box.paths).installation.package == installation.package()
    assert [name for name in daemon(box).environ() if "OF_THE" in name] == ["OF_THE_OPENER"]
    assert box.paths.log.read_text().count("took over") == 1
    work.lands_at_no_cost()


def test_an_agents_own_hook_takes_over_when_the_files_are_replaced_in_place(box, release):
    work = Work(box, release)

    release.install()

    work.lands_at_no_cost(release.pdx)
    assert schema(box) == migrations.head()


def test_a_landing_that_is_under_way_starts_again(box, release):
    check = 'test -e "$HOME/checked" || { touch "$HOME/checked"; sleep 600; }'
    work = Work(box, release, check=check)
    work.go.touch()
    box.wait((box.home / "checked").exists, "the release's check")

    box.run("pdx", "open", "--detach")

    work.lands_at_no_cost()


def test_a_call_that_waited_for_a_person_is_refused_and_may_be_made_again(box, release):
    ask, go = ask_the_gate("git push", 600), box.root / "go"
    steps = on("execute", ask, do("wait", path=go), ask)
    fagent.install(box, steps, python=release.python)
    box.run(release.pdx, "open", "--detach")
    add = ("add", "Work", "--to", "execute", "--in", box.repo(), "--json")
    task = box.json(release.pdx, *add)["task"]["id"]
    waiting = "SELECT id, run_id FROM approvals WHERE status = 'pending'"
    [first] = box.wait(lambda: box.sql(waiting), "the first request")

    box.run("pdx", "open", "--detach")

    assert box.sql(waiting) == []
    [told] = box.sql("SELECT text FROM messages WHERE run_id = ?", first["run_id"])
    assert "Make it again: git push" in told["text"]
    go.touch()
    [second] = box.wait(lambda: box.sql(waiting), "the second request")
    box.run("pdx", "approve", second["id"])
    assert box.wait_for_task(task, "done")["attempts"] == 1
    answers = map(json.loads, (box.home / "answers").read_text().splitlines())
    decisions = [each["hookSpecificOutput"]["permissionDecision"] for each in answers]
    assert decisions == ["deny", "allow"]


def test_agents_that_outlived_the_releases_daemon_keep_their_commands(box, release):
    work = Work(box, release)
    work.daemon.kill()
    box.wait(lambda: not presence.find(box.paths), "the daemon to die")

    assert not box.json("pdx", "status", "--json")["open"]
    work.go.touch()
    box.wait_for_task(work.task, "done")

    box.open()
    work.lands_at_no_cost()


@pytest.mark.parametrize(
    ("manager", "in_place"), [("systemctl", True), ("systemctl", False), ("launchctl", False)]
)
@pytest.mark.one_in(3)
def test_the_service_passes_to_the_new_version(box, release, manager, in_place):
    if manager == "systemctl" and sys.platform != "linux":
        pytest.skip("launchctl would be chosen")
    service_manager.install(box, manager)
    work = Work(box, release, "service", "install")
    pdx = release.install().pdx if in_place else PDX

    if in_place:
        box.run("systemctl", "--user", "restart", "pdx")
    else:
        box.run(pdx, "status")

    box.wait(lambda: (found := presence.find(box.paths)) and found.installation, "the new daemon")
    assert box.json(pdx, "service", "status", "--json")["pid"] == daemon(box).pid
    assert daemon(box).cmdline()[0] == str(pdx.with_name("python"))
    work.lands_at_no_cost(pdx)


def test_a_version_that_could_not_run_or_is_not_installed_leaves_the_box_alone(box, release):
    work = Work(box, release)

    def refused(pdx, why, **env):
        for command in (["status"], ["open", "--detach"]):
            said = box.run(pdx, *command, env=env, check=False).stderr
            assert why in said
            assert "Traceback" not in said
            assert (schema(box), daemon(box)) == (RELEASED_SCHEMA, work.daemon)

    broken = Installation(box.root / "broken").install(one_migration_later=True)
    [migration] = broken.package.glob("store/migrations/versions/*_later.py")
    migration.write_text(migration.read_text().replace("later", "tasks"))
    refused(broken.pdx, "table tasks already exists")
    (broken.package / "daemon/chores.py").write_text("import a_library_that_is_missing\n")
    refused(broken.pdx, "a_library_that_is_missing")
    # As when agents work on Pandora's Box itself.
    war = work.agents.wait_for("start", role="war")
    refused(PDX, "work in progress", **{MARK: mark_of(war["pid"])})
    [worktree] = box.paths.data.glob("worktrees/**/before")
    draft = Installation(worktree.with_name(".venv")).install()
    refused(draft.pdx, "work in progress")
    shutil.rmtree(worktree.with_name(".venv"))

    work.go.touch()
    assert box.wait_for_task(work.land, "done")["attempts"] == 1


def test_a_secret_that_could_not_be_passed_on_raises_an_alert(box, release):
    fagent.install(box, python=release.python)
    box.run(release.pdx, "open", "--detach", env={"PDX_DISCORD_TOKEN": "dummy-secret"})

    box.run("pdx", "status")

    [alert] = box.alerts()
    assert "PDX_DISCORD_TOKEN" in alert["body"]


@pytest.mark.parametrize("later", [False, True])
@pytest.mark.one_in(2)
def test_a_handover_that_fails_raises_one_alert_which_the_next_install_settles(box, later):
    ours = Installation(box.root / "ours").install()
    fagent.install(box, python=ours.python)
    box.run(ours.pdx, "open", "--detach")
    broken = shutil.copytree(ours.package, box.root / "broken")
    (broken / "daemon/chores.py").write_text("import a_library_that_is_missing\n")

    ours.install(broken)
    [alert] = box.wait(box.alerts, "the alert")
    assert "a_library_that_is_missing" in alert["body"]
    ours.install(one_migration_later=later)

    box.wait_for_task(alert["id"], "done")
    assert len(box.alerts()) == 1


def test_todays_daemon_hands_over_unasked_and_gives_no_box_to_an_older_version(box):
    ours = Installation(box.root / "ours").install()
    fagent.install(box, python=ours.python)
    # Lost on the way, the token would raise an alert.
    env = box.env | {"PDX_DISCORD_TOKEN": "dummy-secret"}
    first = subprocess.Popen([ours.pdx, "daemon", "run"], env=env, start_new_session=True)
    box.wait(box.paths.control_socket.exists, "the daemon")
    work = Work(box, ours)

    ours.install(one_migration_later=True)

    assert first.wait(120) == 0
    box.wait(lambda: schema(box) > migrations.head(), "the later version")
    newer = daemon(box)
    for command in (["open"], ["init"], ["daemon", "run"]):
        assert "newer Pandora's Box" in box.run("pdx", *command, check=False).stderr
    assert daemon(box) == newer
    work.lands_at_no_cost(ours.pdx)
