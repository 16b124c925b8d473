"""Pandora steers through the real gate, and a real run hears what its task was told."""

import pytest

from tests.support.harness.model import say

pytestmark = pytest.mark.harness


def test_pandora_edits_tells_and_drops_without_asking_anyone(scripted, box):
    box.run("pdx", "pause", "--drain")
    task, printed = scripted.execute("Draft"), []

    @scripted.part
    def pandora(me):
        while "steer it" not in me.request.news:
            yield say("Hello.")
        for line in ("task edit {} --title Final --priority 2", "tell {} 'Use tabs.'", "show {}"):
            printed.append((yield from me.sh(f"pdx {line.format(task)}")))
        while "drop it" not in me.request.news:
            yield say("Done.")
        printed.append((yield from me.sh(f"pdx task drop {task} --reason 'They asked'")))
        yield say("Dropped.")

    @scripted.part
    def war(me):
        yield from me.sh("git config --global user.name War")

    her = scripted.open()
    scripted.ask("Please steer it")
    scripted.wait(lambda: len(printed) == 3, "her three commands")
    box.run("pdx", "resume")
    [asked] = scripted.wait(lambda: box.sql("SELECT * FROM approvals"), "War's held call")
    [actor] = scripted.cast("war")
    assert actor.task["title"] == "Final"
    assert actor.given["messages"] == [{"sender": f"pandora ({her.run})", "text": "Use tabs."}]
    scripted.wait_for_activity(her, "idle")

    scripted.ask("Now drop it")

    scripted.wait(lambda: len(printed) == 4, "the drop")
    assert "Ended 1 run, cancelled 1 task." in printed[-1]
    assert box.sql("SELECT id, status FROM approvals") == [
        {"id": asked["id"], "status": "abandoned"}
    ]
    assert box.json("pdx", "status", "--json")["waiting"] == []


def test_a_run_that_starts_claimed_in_the_checkout_has_its_commit_read(scripted, box):
    @scripted.part
    def war(me):
        yield from me.sh("touch made && git add made && git commit -qm Make")
        yield from me.finish()

    scripted.open()
    before = box.git(scripted.repo, "rev-parse", "HEAD")
    task = scripted.execute()
    scripted.wait_for_task(task)

    [change] = box.json("pdx", "diff", task, "--json")["changes"]
    assert [file["path"] for file in change["files"]] == ["made"]
    assert before in box.sql("SELECT * FROM events WHERE type = 'checkout.seen'")[0]["payload_json"]
