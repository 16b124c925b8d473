"""Sessions that the release launched go on under today's code, with the hooks that it gave them."""

import pytest

from tests.support.harness import pinned

pytestmark = [pytest.mark.harness, pinned.NOT_ON_CODEX]


def test_live_sessions_are_gated_woken_and_landed_after_an_upgrade(scripted, box, release):
    rules = [{"decision": "deny", "command": "touch denied", "reason": "Not in this test."}]
    config = {"gate": {"rules": rules}, "landing": {"check": ["ls", "before", "after"]}}
    box.write_config("supervisor.toml", config)
    results, halfway, go = [], [], []

    @scripted.part
    def war(me):
        yield from me.claim()
        yield from me.sh("touch before")
        halfway.append(True)
        box.wait(lambda: go, "the upgrade")
        for command in ("touch denied", "touch after", "git add . && git commit -qm Work"):
            results.append((yield from me.sh(command)))
        yield from me.finish()

    box.run(release.pdx, "open", "--detach")
    [pandora] = scripted.wait(lambda: scripted.cast("pandora"), "Pandora")
    scripted.wait_for_activity(pandora, "idle")
    add = ("add", "Work", "--to", "execute", "--in", scripted.repo, "--land", "--json")
    queued = box.json(release.pdx, *add)
    scripted.wait(lambda: halfway, "War to be halfway")

    release.install()
    go.append(True)

    for task in (queued["task"], queued["land"]):
        assert scripted.wait_for_task(task["id"])["attempts"] == 1
    assert "Not in this test." in results[0]
    landed = box.git(scripted.repo, "ls-tree", "--name-only", "main").split()
    assert landed == ["README.md", "after", "before"]
    box.run(release.pdx, "tell", "pandora", "Still there?")
    scripted.wait(lambda: "Still there?" in pandora.heard, "Pandora to be woken")
    assert [len(scripted.cast(role)) for role in ("pandora", "war")] == [1, 1]
    assert box.alerts() == []
