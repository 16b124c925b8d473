"""Work on another machine, with its link up."""

import json

from pdx.remote import tracking
from tests.support.hosts.puppets import Puppets


def far_leftovers(far):
    return [
        path.name for name in ("runs", "links", "worktrees") for path in far.data.glob(f"{name}/*")
    ]


def test_work_is_set_up_and_done_there_and_lands_here(box, nearby, puppets):
    repo = box.repo()
    (repo / ".git/info/exclude").write_text("built\n")
    landing = {"setup": ["sh", "-c", 'echo "$HOME" >built']}
    box.write_config("supervisor.toml", {"supervisor": {"max_afk": 1}, "landing": landing})
    box.env |= {"ONLY_HERE": "1", "PASSED_ON": "yes"}
    far = nearby(roles=["war"], slots=1, variables=["PASSED_ON"], env={"GIVEN": "too"})
    far.set_env(FAR_API_KEY="sk-only-on-the-far-side-0123456789")
    box.open()
    # It would edit the checkout itself, which no other machine can.
    first = box.add("First", "--to", "execute", "--in", repo)
    war = puppets.next()
    assert (war.task, war.launch["host"]) == (first, "ssh:far")
    assert war.sh("cat built") == str(far.home)
    assert war.sh("pwd").startswith(str(far.data))
    assert war.sh('echo "${ONLY_HERE-no} $PASSED_ON $GIVEN"') == "no yes too"

    box.add("Second", "--to", "execute", "--in", repo, "--land")
    assert "every slot on far is taken" in box.run("pdx", "status", "--json").stdout
    box.add("Triage", "--to", "triage")
    toil = puppets.next()
    assert toil.launch["host"] == "process"
    toil.finish()

    war.sh('echo "Said there: $FAR_API_KEY" >&3')
    box.wait(lambda: "Said there: [secret]" in box.run("pdx", "run", "transcript", war.run).stdout)
    box.run("pdx", "tell", war.run, "Mind the tests.")
    assert "Mind the tests." in war.sh("pithos inbox")
    war.commit("one.txt")
    war.sh("echo draft >draft.txt")
    assert {"one.txt", "draft.txt"} <= set(box.run("pdx", "diff", first, "--stat").stdout.split())
    war.sh("rm draft.txt")
    refused = war.begin("pithos monitor add --title Look -- git status")()
    assert "is refused on another machine" in refused[1]
    here = json.loads(war.sh("pithos scope upsert --kind worktree --path ."))["scope"]
    assert here["id"] == box.task(first)["scope_id"]
    war.finish()

    again = puppets.next()
    again.commit("two.txt")
    again.finish()
    box.wait(lambda: {"one.txt", "two.txt"} <= set(box.git(repo, "ls-files").split()))
    again.wait_until_gone()
    assert (far_leftovers(far), tracking.tracked(box.paths), box.alerts()) == ([], [], [])
    box.close()
    far.wait_until_idle()


def test_a_retry_has_what_a_crash_left_and_kill_and_close_end_a_run(box, nearby, puppets):
    far, repo = nearby(roles=["war"]), box.repo()
    box.open()
    task = box.add("Work", "--to", "execute", "--in", repo, "--land")
    first = puppets.next()
    first.commit("kept.txt")
    first.sh("echo half >draft.txt")
    first.exit(3)

    second = puppets.next()
    assert (first.launch["exit_status"], box.task(task)["attempts"]) == (3, 2)
    assert second.sh("cat kept.txt draft.txt; git status --short").split() == [
        *(first.run, "half", "??", "draft.txt")
    ]
    second.commit("more.txt")
    second.sh("git stash -qu")
    box.close()
    far.wait_until_idle()
    assert (box.task(task)["status"], far_leftovers(far)) == ("queued", [])
    [stash] = box.json("pdx", "show", task, "--json")["saved"]
    assert "-saved-" in stash

    box.open()
    third = puppets.next()
    assert third.sh("cat more.txt") == second.run
    box.run("pdx", "run", "kill", third.run, "--reason", "Enough.")
    third.wait_until_gone()
    assert (third.launch["exit_status"], box.task(task)["status"]) == (-15, "failed")
    assert far_leftovers(far) == []


def test_a_host_that_lacks_the_program_gives_one_alert_and_spends_nothing(box, nearby):
    far, repo = nearby(roles=["war"]), box.repo()
    harness = {"kind": "command", "argv": ["the-agent"]}
    idle = {"kind": "command", "argv": ["sleep", "86400"]}
    box.write_config(
        "agents.toml", {"agents": {"war": {"harness": harness}, "pandora": {"harness": idle}}}
    )
    box.open()
    tasks = [box.add(f"Work {n}", "--to", "execute", "--in", repo, "--worktree") for n in (1, 2)]
    box.wait(lambda: box.sql("SELECT 1 FROM pauses WHERE key GLOB 'host:*' AND failures > 1"))
    [alert] = box.alerts()
    assert alert["title"] == "war cannot start on the host far"
    assert "the-agent, is not on PATH" in box.run("pdx", "show", alert["id"]).stdout
    assert [box.task(each)["attempts"] for each in tasks] == [0, 0]

    claim = 'pithos task claim --scope "$PITHOS_SCOPE_ID" --capability execute'
    far.write(".local/bin/the-agent", f"#!/bin/sh\n{claim} && pithos task complete\n", 0o755)
    box.run("pdx", "resume")
    assert [box.wait_for_task(each, "done")["attempts"] for each in tasks] == [1, 1]
    assert [each["status"] for each in box.alerts()] != ["queued"]
    assert len(box.alerts()) == 1


def test_a_host_that_loses_its_link_at_every_launch_gives_one_alert(box, nearby, puppets):
    landing = {"setup": ["sh", "-c", "kill -9 $(cut -d' ' -f1 $HOME/.cache/pdx/*/daemon.lock)"]}
    box.write_config(
        "supervisor.toml", {"landing": landing, "supervisor": {"backoff_seconds": 0.01}}
    )
    nearby(roles=["war"])
    box.open()
    task = box.add("Work", "--to", "execute", "--in", box.repo(), "--land")
    [alert] = box.wait(box.alerts, timeout=240)
    assert (alert["title"], box.task(task)["attempts"]) == ("war cannot start on the host far", 0)
    assert "link" in alert["body"]


def test_what_cannot_travel_and_what_no_host_takes_stays_here(box, nearby, puppets):
    theirs, other = box.repo("theirs"), box.repo("other")
    (plain := box.root / "plain").mkdir()
    box.write_config(
        "supervisor.toml", {"launch_preconditions": {"enforce_repo_root_trunk": False}}
    )
    nearby(repos=[str(theirs), str(plain)])
    box.open()
    for place, host in ((theirs, "ssh:far"), (other, "process"), (plain, "process")):
        box.add("Look", "--to", "triage", "--in", place)
        toil = puppets.next()
        assert toil.launch["host"] == host
        assert place == plain or toil.sh("cat README.md") == "A scratch repo."
        toil.finish()


def test_a_box_with_no_hosts_loads_nothing_of_them(box, puppets):
    box.env["PYTHONPROFILEIMPORTTIME"] = "1"
    repo = box.repo()
    said = box.run("pdx", "open", "--detach").stderr
    box.add("Work", "--to", "execute", "--in", repo, "--land")
    war = puppets.next()
    war.commit("one.txt")
    war.finish()
    box.wait(lambda: (repo / "one.txt").exists())
    said += (
        box.run("pdx", "status", env={"PDX_WARM": "off"}).stderr + box.run("pdx", "close").stderr
    )
    for log in (box.paths.data / "daemon.stderr.log", *box.paths.runs.glob("*.stderr.log")):
        said += log.read_text()
    loaded = {line.rpartition("|")[2].strip() for line in said.splitlines()}
    assert {"pdx.supervisor.loop", "pdx.workspace.landing.steps"} <= loaded
    assert not [
        name for name in loaded if {"remote", "far_side", "kubernetes"} & set(name.split("."))
    ]
    assert not (box.paths.data / "hosts").exists()


def test_work_that_the_release_queued_is_done_on_a_host(box, nearby, release):
    repo = box.repo()
    box.run(release.pdx, "init")
    add = ("add", "Old work", "--to", "execute", "--in", repo, "--land", "--json")
    queued = box.json(release.pdx, *add)
    puppets = Puppets(box)
    nearby(roles=["war"])
    box.open()

    war = puppets.next()
    assert (war.task, war.launch["host"]) == (queued["task"]["id"], "ssh:far")
    war.commit("one.txt")
    war.finish()
    box.wait_for_task(queued["land"]["id"], "done")
    assert "one.txt" in box.git(repo, "ls-files").split()
