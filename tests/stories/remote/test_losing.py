"""A link that is lost for a while, a daemon that is killed, and a host that is really gone."""

import os
import signal
from pathlib import Path

from pdx.remote import health
from pdx.supervisor import presence
from tests.support.images import written


def cut(box, far):
    far.cut()
    box.wait(lambda: health.read(box.paths, far.name).state == "down", "the host to be down")


def kill_daemon(box):
    os.kill(presence.find(box.paths).pid, signal.SIGKILL)
    box.wait(lambda: not presence.find(box.paths), "the daemon to be gone")


def open_alerts(box):
    return [each for each in box.alerts() if each["status"] in ("queued", "claimed")]


def pending(box):
    return [row["id"] for row in box.sql("SELECT id FROM approvals WHERE status = 'pending'")]


def test_a_run_and_its_calls_outlast_a_cut_and_a_killed_daemon(box, nearby, puppets):
    far, repo = nearby(roles=["war"]), box.repo()
    box.open()
    task = box.add("Work", "--to", "execute", "--in", repo, "--land")
    war = puppets.next()
    cut(box, far)
    assert health.read(box.paths, "far").silent == (war.run,)
    waiting = box.add("More", "--to", "execute", "--in", repo, "--worktree", "--hold")
    assert "the host far does not answer" in box.run("pdx", "status", "--json").stdout
    box.run("pdx", "task", "drop", waiting)
    war.commit("during.txt")
    image = written(box.root / "page.png", size=(300, 300))
    # Named from the run's own directory, which only its side has.
    added = war.begin(
        f"cp {image} seen.png && echo Found. | pithos task artifact add --kind note --title Note "
        "--stdin --image seen.png && rm seen.png"
    )
    kill_daemon(box)
    box.open()
    # It is found by its own record, whatever config says by now.
    box.write_config("supervisor.toml", {})
    far.mend()
    assert added()[0] == 0
    assert len(box.sql("SELECT 1 FROM artifacts WHERE title = 'Note'")) == 1
    assert box.sql("SELECT content FROM artifact_images") == [{"content": image.read_bytes()}]
    war.finish()
    box.wait(lambda: (repo / "during.txt").exists(), "the landing")
    assert (box.task(task)["attempts"], box.alerts()) == (1, [])
    war.wait_until_gone()
    far.wait_until_idle()


def test_the_gate_judges_there_and_an_approval_outlasts_the_link(box, nearby, puppets):
    far, repo = nearby(roles=["war"]), box.repo()
    box.open()
    box.add("Work", "--to", "execute", "--in", repo, "--land")
    war = puppets.next()
    far.write(".ssh/id_ed25519", "A dummy.\n")
    war.sh("ln -s ~/.ssh/id_ed25519 notes.txt")
    assert war.ask_gate("cat README.md >copy.md")()["permissionDecision"] == "allow"
    # Only that machine can tell where the link leads.
    answer = war.ask_gate("cat notes.txt")
    box.wait(lambda: pending(box) or box.sql("SELECT 1 FROM events WHERE type = 'gate.denied'"))
    for approval in pending(box):
        box.run("pdx", "deny", approval)
    assert answer()["permissionDecision"] == "deny"

    answer = war.ask_gate("npm publish")
    [approval] = box.wait(lambda: pending(box))
    cut(box, far)
    kill_daemon(box)
    far.mend()
    box.open()
    box.wait(lambda: health.read(box.paths, "far").state == "up")
    assert pending(box) == [approval]
    box.run("pdx", "approve", approval)
    assert approval in answer()["permissionDecisionReason"]

    answer = war.ask_gate("cargo publish")
    box.wait(lambda: pending(box))
    rule = {"decision": "allow", "command": "cargo publish", "scopes": [str(repo)]}
    other = {"decision": "deny", "command": "cargo publish", "scopes": [str(box.root / "other")]}
    config = {"hosts": {"far": far.table(roles=["war"])}, "gate": {"rules": [rule, other]}}
    box.write_config("supervisor.toml", config)
    assert "gate.rules[1]" in answer()["permissionDecisionReason"]

    # A caller that dies is no lost link, and nobody is left to wait.
    war.begin("""echo '{"tool_name": "Bash", "tool_input": {"command": "npm publish -f"}}' >event
        pdx hook --run $PITHOS_RUN_ID --ask-seconds 600 PreToolUse <event & echo $! >~/asking""")()
    [approval] = box.wait(lambda: pending(box))
    war.sh("kill -9 $(cat ~/asking)")
    box.wait(lambda: not pending(box))


def test_a_lost_host_is_one_alert_and_a_run_that_comes_back_is_fenced_off(box, nearby, puppets):
    far, repo = nearby(roles=["war"], lost_seconds=1), box.repo()
    box.open()
    assert "far answers" in box.wait(
        lambda: (
            health.read(box.paths, "far").state == "up"
            and box.error("pdx", "host", "give-up", "far")["message"]
        )
    )
    tasks = [box.add(f"Work {n}", "--to", "execute", "--in", repo, "--land") for n in (1, 2)]
    lost = [puppets.next(), puppets.next()]
    cut(box, far)
    [alert] = box.wait(lambda: box.alerts())
    assert "pdx host give-up far" in box.run("pdx", "show", alert["id"]).stdout
    assert [each.launch["phase"] for each in lost] == ["live", "live"]
    lost[0].commit("late.txt")
    lost[0].begin("pithos task complete")

    given_up = box.json("pdx", "host", "give-up", "far", "--json")
    assert sorted(given_up["run_ids"]) == sorted(each.run for each in lost)
    heirs = [puppets.next(), puppets.next()]
    assert [each.launch["host"] for each in heirs] == ["process", "process"]
    assert (open_alerts(box), [box.task(each)["attempts"] for each in tasks]) == ([], [1, 1])

    far.mend()
    box.wait(lambda: len(box.sql("SELECT 1 FROM events WHERE type = 'run.fenced'")) == 2)
    box.wait(lambda: not list(far.data.glob("runs/*")))
    assert {box.task(each)["status"] for each in tasks} == {"claimed"}
    [saved] = box.git(repo, "branch", "--list", "pdx/*-saved-*").split()
    assert box.git(repo, "show", f"{saved}:late.txt") == lost[0].run
    assert f"- {saved}" in box.run("pdx", "show", lost[0].task).stdout
    for heir in heirs:
        heir.commit(f"{heir.task}.txt")
        heir.finish()
    box.wait(lambda: len(list(repo.glob("task_*.txt"))) == 2)
    assert not (repo / "late.txt").exists()

    box.add("Back", "--to", "execute", "--in", repo, "--land")
    assert puppets.next().launch["host"] == "ssh:far"
    assert len(box.alerts()) == 1


def test_a_lost_hosts_task_moves_by_itself_to_one_that_answers(box, nearby, puppets):
    box.write_config("supervisor.toml", {"limits": {"bundle_bytes": 100_000}})
    hosts = {name: nearby(name, roles=["war"], lost_seconds=1) for name in ("one", "two")}
    box.open()
    box.wait(lambda: {health.read(box.paths, name).state for name in hosts} == {"up"})
    task = box.add("Work", "--to", "execute", "--in", box.repo(), "--land")
    first = puppets.next()
    assert first.launch["host"] == "ssh:one"
    too_large = Path(first.sh("head -c 200000 /dev/urandom >core; pwd"), "core")
    hosts["one"].cut()
    assert puppets.next().launch["host"] == "ssh:two"
    [alert] = box.alerts()
    assert "have moved" in box.run("pdx", "show", alert["id"]).stdout
    assert box.task(task)["attempts"] == 1
    hosts["one"].mend()
    left = ["The work of war could not be brought back from one"]
    box.wait(lambda: [each["title"] for each in open_alerts(box)] == left)
    too_large.unlink()
    box.run("pdx", "daemon", "restart")
    box.wait(lambda: not open_alerts(box) and not too_large.parent.exists())


def test_a_host_is_upgraded_then_replaced_and_then_taken_out(box, nearby, puppets):
    spare, far, repo = nearby("spare"), nearby(), box.repo()
    script = f"#!{far.python}\nimport sys, pdx, pdx.client\n%s\nsys.exit(pdx.client.pdx())\n"
    far.write("pdx", script % "pdx.__version__ = '0.0.1'", 0o755)
    table = far.table(roles=["war"], pdx="~/pdx", silence_seconds=3)
    box.write_config("supervisor.toml", {"hosts": {"far": table}})
    box.open()
    box.add("Work", "--to", "execute", "--in", repo, "--land")
    [alert] = box.wait(lambda: box.alerts())
    assert "It has pdx 0.0.1" in box.run("pdx", "show", alert["id"]).stdout
    far.write("pdx", script % "", 0o755)
    first = puppets.next()
    box.wait(lambda: not open_alerts(box))

    cut(box, far)
    table = far.table(roles=["war"], target="spare", lost_seconds=1)
    box.write_config("supervisor.toml", {"hosts": {"far": table}})
    box.wait(lambda: health.read(box.paths, "far").state == "up")
    assert box.json("pdx", "host", "give-up", "far", "--json")["run_ids"] == [first.run]
    assert puppets.next().sh("echo $HOME") == str(spare.home)
    box.wait(lambda: not health.is_given_up(box.paths, "far"))

    spare.cut()
    box.wait(lambda: open_alerts(box))
    box.write_config("supervisor.toml", {})
    box.run("pdx", "host", "give-up", "far")
    assert puppets.next().launch["host"] == "process"
    box.wait(lambda: not open_alerts(box))


def test_checks_that_wait_for_a_lost_host_are_part_of_its_one_alert(box, nearby, puppets):
    box.write_config("supervisor.toml", {"landing": {"check": ["true"]}})
    far, repo = nearby(roles=["hope"], lost_seconds=1), box.repo()
    far.cut()
    box.open()
    box.add("Work", "--to", "execute", "--in", repo, "--land")
    war = puppets.next()
    war.commit("one.txt")
    war.finish()
    [alert] = box.wait(lambda: box.alerts())
    assert alert["title"].startswith("The host far has not answered")
    box.write_config("supervisor.toml", {"landing": {"check": ["true"]}})
    box.wait(lambda: (repo / "one.txt").exists(), "the landing")
    box.wait(lambda: not open_alerts(box))
    assert len(box.alerts()) == 1


def test_a_reboot_costs_no_attempt_and_loses_no_commit(box, nearby, puppets):
    far = nearby(roles=["war"])
    box.open()
    task = box.add("Work", "--to", "execute", "--in", box.repo(), "--land")
    first = puppets.next()
    first.commit("kept.txt")
    far.reboot()
    assert puppets.next().sh("cat kept.txt") == first.run
    assert (box.task(task)["attempts"], box.alerts()) == (1, [])


def test_closing_says_what_it_could_not_end(box, nearby, puppets):
    far = nearby(roles=["war"])
    box.open()
    task = box.add("Work", "--to", "execute", "--in", box.repo(), "--land")
    war = puppets.next()
    war.commit("kept.txt")
    cut(box, far)
    assert "pdx host give-up far" in box.error("pdx", "close")["message"]
    assert (box.task(task)["status"], box.sessions()) == ("claimed", [])

    far.mend()
    box.close()
    far.wait_until_idle()
    assert box.task(task)["status"] == "queued"
    box.open()
    assert puppets.next().sh("cat kept.txt") == war.run
