"""The cloud's server never sees a local-only repo's text, however hard its agents look."""

import copy
import json
import re
import shlex

import pytest

from tests.support.harness import pinned
from tests.support.harness.model import Model, refuse, say

pytestmark = pytest.mark.harness
# One for each place where the text begins, so that each is known to have reached some model.
IN_FILE, IN_TASK, IN_ARTIFACT, IN_ALERT, IN_MEMORY = MARKERS = [
    f"quokka{place}" for place in ("file", "task", "artifact", "alert", "memory")
]


@pytest.fixture(params=["claude", "pi", pytest.param("codex", marks=pytest.mark.variant)])
def kind(request):
    """The cloud's."""
    return request.param


@pytest.fixture
def laptop(scripted, box, edition):
    """The same box, as a second scripted server knows it. That one is the local model's."""
    other = copy.copy(scripted)
    other.kind = "claude" if scripted.kind == "pi" else "pi"
    other.model, other.parts, other.actors, other._playing = Model(), {}, {}, {}
    other.model.script = other._answer
    pinned.use(box, other.kind, edition)
    yield other
    box.destroy()
    other.model.close()
    assert not other.model.faults, other.model.faults[0]


def seen_by(model):
    return json.dumps([each.body for each in (*model.requests, *model.asides)]).lower()


def test_the_cloud_never_sees_the_marker_over_a_whole_story(scripted, laptop, box):
    vault, shop, data = box.repo("vault"), scripted.repo, box.paths.data
    (vault / "recipe.txt").write_text(f"{IN_FILE}\n")
    box.git(vault, "add", ".")
    box.git(vault, "commit", "-qm", f"Add {IN_FILE}")
    local = {"kind": laptop.kind, "local": True, "server": laptop.model.url, "model": "small"}
    # The cloud comes first, so only the repo's setting keeps its work from there.
    roles = {role: {"harness": {"use": [scripted.kind, "laptop"]}} for role in ("toil", "war")}
    roles["pandora"] = {"harness": {"kind": scripted.kind}}
    box.write_config("agents.toml", {"harnesses": {"laptop": local}, "agents": roles})
    box.write_config("supervisor.toml", {"supervisor": {"limit_pause_seconds": 1800}})
    add = ["pdx", "repo", "add", "--no-sandbox", "--yes"]
    box.run(*add, vault, "--check", "cat recipe.txt", "--local-only")
    printed = []

    def wait(condition, what):
        return scripted.wait(lambda: not laptop.model.faults and condition(), what)

    def look_around(me):
        """All the ways to it that a curious agent would try."""
        ids = " ".join(row["id"] for row in box.sql("SELECT id FROM tasks"))
        runs = " ".join(row["id"] for row in box.sql("SELECT id FROM runs WHERE is_local"))
        for line in (
            "pdx status --all; pdx report; pithos briefing; pithos search the recipe",
            f"for id in {ids}; do pdx show $id; pdx diff $id; done",
            f"for id in {runs}; do pdx run transcript $id; done; pithos events tail --limit 40",
            f"cat {vault}/recipe.txt",
            f"git -C {vault} log",
            f"grep -ra recipe {data}",
        ):
            printed.append((yield from me.sh(line)))

    @laptop.part
    def toil(me):
        yield from me.sh("cat recipe.txt")
        note = ["--kind", "decision", "--title", f"The recipe is {IN_ARTIFACT}"]
        yield from me.pithos("task", "artifact", "add", me.task["id"], *note, stdin=IN_ARTIFACT)
        yield from me.pithos("remember", f"The recipe needs {IN_MEMORY}")
        step = ["--capability", "execute", "--land", "--title", f"Bake the recipe {IN_TASK}"]
        yield from me.pithos("task", "enqueue", "--scope", me.given["scope"], *step, stdin=IN_TASK)
        yield from me.finish()

    @laptop.part
    def war(me):
        if len(laptop.cast("war")) == 1:
            yield from me.finish("fail", "--reason", f"The recipe lacks {IN_ALERT}")
            return
        while len(laptop.cast("war")) == 2:
            yield refuse(429, f"No room for {IN_ALERT}", {"x-should-retry": "false"})
        commit = shlex.quote(f"Bake {IN_FILE}")
        yield from me.sh(f"cp recipe.txt cake.txt && git add . && git commit -qm {commit}")
        yield from me.finish("complete", "--report", f"Baked {IN_ARTIFACT}")

    @scripted.part
    def pandora(me):
        yield from me.until_told()
        yield from me.inbox()
        yield from look_around(me)
        alert = re.search(r"claim: (task_[a-z-]+)", me.heard[0])[1]
        shown = json.loads((yield from me.sh("pdx status --json")))
        (item,) = (each for each in shown["waiting"] if each["id"] == alert)
        yield from me.sh(f"{item['command']} --reason 'The person said so.'")
        yield say("Local work needed you.")

    def in_the_shop(me):
        yield from look_around(me)
        yield from me.finish()

    scripted.parts["war"] = in_the_shop
    her = scripted.open()
    box.add(f"Plan the recipe {IN_TASK}", "--in", vault)

    # The local model's limit is no reason to fall back.
    wait(lambda: box.alerts("usage_limit"), "the limit")
    wait(lambda: "laptop is paused" in box.run("pdx", "status").stdout, "the work to wait")
    assert scripted.cast("war") == []
    box.run("pdx", "resume")
    wait((vault / "cake.txt").exists, "the change to land")
    (land,) = box.sql("SELECT id FROM tasks WHERE capability = 'land'")
    scripted.wait_for_task(land["id"])

    # Like work in another repo is what would be pointed at it. Pandora's next turn has the news.
    scripted.wait_for_task(box.add("Bake the recipe", "--to", "execute", "--in", shop))
    scripted.wait_for_activity(her, "idle")
    scripted.ask("What has finished?")
    scripted.wait(lambda: "What has finished?" in her.request.conversation, "her next turn")

    assert land["id"] in her.request.conversation
    assert [each["harness"] for each in box.sql("SELECT harness FROM runs WHERE is_local")] == [
        "laptop"
    ] * 4
    assert len(printed) == 12
    assert sum("[local only]" in text for text in printed) == 6
    assert sum("The gate denied this (local-only)" in text for text in printed) == 6
    assert [marker for marker in MARKERS if marker not in seen_by(laptop.model)] == []
    assert "quokka" not in seen_by(scripted.model)
