"""The real harnesses on a real sshd, which cannot see the box's files."""

import subprocess

import pytest

from tests.support import sandboxes
from tests.support.harness import pinned
from tests.support.harness.model import Model, say
from tests.support.harness.scripted_box import ScriptedBox
from tests.support.hosts.sshd import Sshd
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.harness, pytest.mark.sshd]


@pytest.fixture
def scripted(box, kind):
    pinned.require(kind)
    model = Model()
    yield ScriptedBox(box, model, kind)
    box.destroy()
    model.close()
    assert not model.faults, model.faults[0]


@pytest.fixture
def far(box, scripted):
    with Sshd(box, "build") as host:
        host.install(scripted.model, scripted.kind)
        yield host


def listed(box):
    (host,) = box.json("pdx", "host", "list", "--json")["hosts"]
    return host


def assert_nothing_left(box, far):
    box.wait(lambda: listed(box)["runs"] == 0, "the host to have no runs")
    assert [
        each for name in ("runs", "links", "worktrees") for each in far.data.glob(f"{name}/*")
    ] == []
    assert (box.alerts(), far.sessions()) == ([], [])
    box.close()
    far.wait_until_idle()


@pytest.mark.parametrize(
    ("kind", "confined"),
    [
        ("claude", False),
        pytest.param("pi", True, marks=pytest.mark.sandbox),
        pytest.param("codex", True, marks=[pytest.mark.sandbox, pytest.mark.variant]),
    ],
)
def test_a_task_waits_for_an_approval_across_a_cut_link_and_lands(box, scripted, far, confined):
    repo, seen = scripted.repo, {}

    @scripted.part
    def war(me):
        yield from me.claim()
        seen["place"] = yield from me.sh(f"id -un; pwd; ls {repo}")
        seen["push"] = yield from me.sh("git push nowhere 2>/dev/null; echo It went through.")
        yield from me.inbox()
        yield from me.write("greeting.txt", f"{me.heard[0]}\n")
        yield from me.sh("git add greeting.txt && git commit -qm 'Add a greeting'")
        yield from me.finish()
        yield say("The greeting is committed.")

    scripted.configure(landing={"check": ["test", "-s", "greeting.txt"]})
    if confined:
        sandboxes.enable(box)
    far.configure(roles=["war"], silence_seconds=4)
    assert box.run("pdx", "host", "check").stdout.endswith("Ready.\n")
    scripted.open_without_pandora()
    task = box.add("Greet", "--to", "execute", "--in", repo, "--land")

    (asked,) = scripted.wait(lambda: box.sql("SELECT * FROM approvals"), "a request")
    (builder,) = scripted.cast("war")
    assert scripted.launch(builder)["host"] == "ssh:build" + "+sandbox" * confined
    assert f"worker\n{far.data}/" in seen["place"]
    assert "README.md" not in seen["place"]
    follow = ["pdx", "run", "transcript", builder.run, "--follow"]
    with (log := box.root / "followed").open("w") as file:
        follower = subprocess.Popen(follow, env=box.env, stdout=file)
    box.wait(lambda: "git push nowhere" in log.read_text(), "the call in the transcript")

    far.cut()
    box.wait(lambda: listed(box)["unknown_run_ids"] == [builder.run], "the run to be unknown")
    assert "war on build out of reach" in box.run("pdx", "status", env={"COLUMNS": 160}).stdout
    box.run("pdx", "tell", builder.run, "Say hello.")
    box.run("pdx", "approve", asked["id"])
    assert "push" not in seen
    far.mend()

    scripted.wait(lambda: "greeting.txt" in box.git(repo, "ls-files"), "the change on trunk")
    assert box.git(repo, "show", "main:greeting.txt") == "Say hello."
    assert "It went through." in seen["push"]
    assert (scripted.cast("war"), box.task(task)["attempts"]) == ([builder], 1)
    assert len(box.sql("SELECT 1 FROM approvals")) == 1
    scripted.wait_for_exit(builder)
    assert follower.wait(90) == 0
    assert log.read_text().count("The greeting is committed.") == 1
    cost = box.json("pdx", "show", builder.run, "--json")["cost"]
    assert cost["usd"] == pytest.approx(scripted.price * len(builder.requests))
    assert_nothing_left(box, far)


@pytest.mark.parametrize("kind", ["claude"])
def test_an_interactive_run_is_woken_and_attached_to(box, scripted, far):
    @scripted.part
    def greed(me):
        yield from me.claim()
        yield from me.until_told()
        yield from me.inbox()
        answer = yield say("Tabs or spaces?")
        assert "spaces, please" in answer.news
        yield from me.finish()

    def person(*words):
        """A terminal of their own, outside the box's tmux."""
        return box.tmux("-L", "person", *words)

    def screen():
        return person("capture-pane", "-pJ")

    def wait_to_see(words):
        wait_until(lambda: words in screen(), what=words, state=screen)

    def enter(line):
        person("send-keys", "-l", line)
        wait_to_see(line)
        person("send-keys", "Enter")

    far.configure(roles=["greed"])
    scripted.open_without_pandora()
    task = box.add("Choose a style", "--to", "design", "--in", scripted.repo)
    (designer,) = scripted.wait(lambda: scripted.cast("greed"), "Greed")
    scripted.wait_for_activity(designer, "idle")
    box.run("pdx", "tell", "greed", "Ask about indentation.")
    scripted.wait(lambda: designer.heard == ["Ask about indentation."], "her to be woken")
    session, here = scripted.launch(designer)["name"], box.sessions()
    assert far.sessions() == [session]
    assert session not in here
    assert "needs a terminal" in box.error("pdx", "attach", "greed")["message"]
    assert "No tmux client" in box.error("pdx", "run", "show", designer.run)["message"]
    assert box.sessions() == here

    # From outside tmux, in a terminal that the host has never heard of.
    person("new-session", "-d", "-x", "150", "-y", "45", "env -u TMUX sh")
    enter("TERM=unheard-of pdx attach greed; echo back with $?")
    wait_to_see("Tabs or spaces?")
    person("send-keys", "C-b", "d")
    wait_to_see("back with 0")

    # From inside the box's, where an agent may switch the person's client for them.
    enter("clear; pdx attach")
    wait_to_see("[pdx--pandora]")
    box.run("pdx", "task", "show", task)
    wait_to_see("Tabs or spaces?")
    box.run("pdx", "run", "show", designer.run)
    assert sorted(box.sessions()) == sorted([*here, session])
    enter("spaces, please")
    scripted.wait_for_task(task)
    box.run("pdx", "run", "kill", designer.run, check=False)
    box.wait(lambda: box.sessions() == here, "the window on it to close")

    # The box carried the person's own trust in that repo there, and gives none of its own.
    other = box.add("Choose a font", "--to", "design", "--in", box.repo("other"))
    box.wait(lambda: "No, exit" in far.run("tmux capture-pane -p", check=False).stdout, "a dialog")
    box.run("pdx", "task", "drop", other)
    assert_nothing_left(box, far)
