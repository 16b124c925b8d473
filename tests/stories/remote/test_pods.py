"""A whole box whose runs and checks are pods of a real cluster."""

import os
import signal
from contextlib import closing, suppress

import psutil
import pytest

from pdx.harness import registry
from pdx.remote import health
from pdx.remote.kubernetes.manifest import SITE
from pdx.supervisor import presence
from tests.support.harness.model import Model
from tests.support.harness.scripted_box import ScriptedBox
from tests.support.hosts import runs

KEY = "sk-ant-only-in-the-cluster-0123456789abcdef"
# The first run of a task commits, leaves a draft and stays. A later one finishes its work.
AGENT = """\
pithos task claim --scope "$PITHOS_SCOPE_ID" --capability execute >/dev/null || exit 0
if [ -e draft.txt ]; then
    git add draft.txt && git commit -qm "Finish the draft" && exec pithos task complete
fi
echo "$HOSTNAME" >kept.txt; git add kept.txt; git commit -qm "Keep this"
echo half >draft.txt
trap 'echo "Told to end."; exit 1' TERM
echo "At work."
while :; do sleep 0.1; done
"""


def configure(box, cluster, tables=None, **keys):
    box.write_config(
        "supervisor.toml", {"hosts": {"pods": cluster.table(**keys)}, **(tables or {})}
    )


def cast(box, war=None):
    war = war or {"kind": "command", "argv": ["bash", "-c", AGENT]}
    idle = {"kind": "command", "argv": ["sleep", "86400"]}
    roles = {"war": {"harness": war}, "pandora": {"harness": idle}}
    box.write_config("agents.toml", {"agents": roles})


@pytest.fixture
def repo(box):
    cast(box)
    return box.repo()


def at_work(box, task):
    def run():
        run_id = box.task(task)["status"] == "claimed" and runs_of(box, task)[-1]
        log = run_id and box.paths.run_files(run_id).stdout
        return log and log.exists() and "At work." in log.read_text() and run_id

    return box.wait(run, "War to be at work", timeout=180)


def runs_of(box, task):
    sql = "SELECT actor_run_id FROM events WHERE task_id = ? AND type = 'task.claimed' ORDER BY seq"
    return [row["actor_run_id"] for row in box.sql(sql, task)]


def test_claude_waits_for_an_approval_across_a_restart_of_the_api_and_its_change_lands(
    box, cluster
):
    with closing(Model()) as model:
        scripted = ScriptedBox(box, model, "claude")
        login = registry.harness("claude").scripted(cluster.expose(model.server_port)).env
        cluster.add_secret("provider", **{**login, "ANTHROPIC_API_KEY": KEY})
        in_a_pod = 'test "$(id -un)" = worker && test -s made.txt && echo "Checked in $HOSTNAME"'
        tables = {
            "gate": {"rules": [{"decision": "ask", "command": "touch asked"}]},
            "landing": {"check": ["sh", "-c", in_a_pod]},
        }
        configure(box, cluster, tables, secrets=["provider"])

        @scripted.part
        def war(me):
            yield from me.claim()
            yield from me.sh("touch asked")
            yield from me.sh("ls asked >made.txt && uname -n >>made.txt && rm asked")
            yield from me.sh("git add made.txt && git commit -qm 'Add made.txt'")
            yield from me.finish()

        scripted.open_without_pandora()
        assert "claude has ANTHROPIC_API_KEY" in box.run("pdx", "host", "check", "pods").stdout
        cluster.wait_for_no_pods()
        task = box.add("Make it", "--to", "execute", "--in", scripted.repo, "--land")
        asking = "SELECT id FROM approvals WHERE status = 'pending'"
        [approval] = scripted.wait(lambda: box.sql(asking), "an approval")
        [actor], [(name, pod)] = scripted.cast("war"), cluster.pods().items()
        assert pod["metadata"]["annotations"][SITE] == actor.run
        assert scripted.launch(actor)["host"] == "kubernetes:pods"

        cluster.kill_api()
        box.wait(lambda: health.read(box.paths, "pods").silent == (actor.run,), "a silent run")
        cluster.start_api()
        box.wait(lambda: not health.read(box.paths, "pods").silent, "the link to be back")
        assert box.sql("SELECT id, status FROM approvals") == [{**approval, "status": "pending"}]
        box.run("pdx", "approve", approval["id"])

        scripted.wait_for_task(task)
        scripted.wait(lambda: "made.txt" in box.git(scripted.repo, "ls-tree", "main"), "it to land")
        assert box.git(scripted.repo, "show", "main:made.txt").split() == ["asked", name]
        assert (scripted.cast("war"), box.task(task)["attempts"], box.alerts()) == ([actor], 1, [])
        assert {request.credential for request in actor.requests} == {KEY}
        cluster.wait_for_no_pods()
        assert "Add made.txt" in box.run("pdx", "run", "transcript", actor.run).stdout
        assert scripted.usage(actor).cost_usd == pytest.approx(len(actor.requests) * scripted.price)
        kept = [path.read_bytes() for path in box.paths.data.rglob("*") if path.is_file()]
        assert any(b"Checked in pdx-" in each for each in kept)
        assert not any(KEY.encode() in each for each in kept)


def test_a_pod_that_cannot_start_says_why_and_spends_no_attempt(box, cluster, repo):
    def alert_says(words):
        def said():
            shown = (box.run("pdx", "show", each["id"]).stdout for each in box.alerts())
            return any(words in " ".join(each.split()) for each in shown)

        box.wait(said, words)

    def open_alerts():
        return [each for each in box.alerts() if each["status"] == "queued"]

    # The box claims for this harness before its pod is there.
    cast(box, {"kind": "claude"})
    configure(box, cluster, resources={"requests": {"cpu": 9000}}, start_seconds=4)
    box.open()
    task = box.add("Work", "--to", "execute", "--in", repo, "--land")
    delay = "its pod waits (Unschedulable: 0/1 nodes are available: 1 Insufficient cpu"
    box.wait(lambda: delay in box.run("pdx", "status", "--json").stdout, delay)
    alert_says("within 4 s (Unschedulable")

    configure(box, cluster, image="localhost/absent:1")
    alert_says("Check the host's `image`")
    assert len(open_alerts()) == 1
    box.wait(lambda: (box.task(task)["status"], box.task(task)["attempts"]) == ("queued", 0))

    # As when a set-up takes more memory than the pod may have.
    configure(box, cluster, {"landing": {"setup": ["sleep", "86399"]}})
    box.run("pdx", "resume")

    def setting_up():
        for name in cluster.pods():
            with suppress(AssertionError, psutil.Error):
                keeper = cluster.keeper_of(name)
                if any("86399" in each.cmdline() for each in keeper.children(recursive=True)):
                    return keeper
        return None

    keeper = cluster.wait(setting_up, "the set-up")
    cast(box)
    configure(box, cluster)
    keeper.kill()
    alert_says("Its pod ended (Error, exit 137")

    box.run("pdx", "resume")
    at_work(box, task)
    assert (box.task(task)["attempts"], open_alerts()) == (1, [])
    box.close()
    cluster.wait_for_no_pods()


def test_a_deleted_pods_task_goes_on_in_another_from_what_it_had_done(box, cluster, repo):
    # The pod goes only because the keeper sees that the box has all it needs.
    configure(box, cluster, pod={"spec": {"terminationGracePeriodSeconds": 3600}})
    box.open()
    task = box.add("Work", "--to", "execute", "--in", repo, "--land")
    first, [name] = at_work(box, task), cluster.pods()
    cluster.delete_pod(name)

    box.wait((repo / "draft.txt").exists, "the landing", timeout=180)
    assert (repo / "kept.txt").read_text().strip() == name
    assert (len(runs_of(box, task)), box.alerts()) == (2, [])
    files = box.paths.run_files(first)
    assert "Told to end." in files.stdout.read_text()
    assert "Its pod was deleted or evicted" in files.stderr.read_text()
    cluster.wait_for_no_pods()


def test_a_pod_whose_box_stays_away_ends_and_the_next_daemon_tidies_up(box, cluster, repo):
    configure(box, cluster, abandon_seconds=5)
    box.open()
    task = box.add("Work", "--to", "execute", "--in", repo, "--land")
    first, [name] = at_work(box, task), cluster.pods()
    keeper = cluster.keeper_of(name)
    os.kill(presence.find(box.paths).pid, signal.SIGKILL)
    cluster.wait(lambda: cluster.pods()[name]["status"]["phase"] == "Failed", "the pod's end")
    assert not runs(keeper)

    configure(box, cluster)
    box.open()
    box.wait(lambda: len(runs_of(box, task)) == 2, "a second run")
    assert at_work(box, task) != first
    cluster.wait(lambda: name not in cluster.pods(), "the old pod's removal")
    [lost] = box.sql("SELECT payload_json FROM events WHERE type = 'task.reclaimed'")
    assert "Its box stayed away for 5 s" in lost["payload_json"]
