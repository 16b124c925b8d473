"""Real harnesses in the sandbox, whose hooks and wakes have only the link."""

import json
import shlex
from base64 import b64encode

import pytest

from tests.support import sandboxes
from tests.support.harness.model import shell
from tests.support.images import ADD, picture, written

pytestmark = [pytest.mark.harness, pytest.mark.sandbox]
ASKS = [{"decision": "ask", "command": "echo asked*"}]


def test_a_confined_war_waits_out_the_daemon_and_loses_nothing(scripted, box):
    results = []

    @scripted.part
    def war(me):
        yield from me.claim()
        results.append((yield from me.sh("echo asked")))
        scripted.kill_daemon()
        box.wait(lambda: not box.paths.warm_socket.exists(), "the warm server to go")
        results.append("down")
        yield shell("pithos task complete --report 'Done in the dark'")

    box.write_config("supervisor.toml", {"gate": {"rules": ASKS}})
    sandboxes.enable(box)
    scripted.open()
    task = scripted.execute()
    (asked,) = scripted.wait(lambda: box.sql("SELECT id FROM approvals"), "the request")
    box.run("pdx", "daemon", "restart")
    box.run("pdx", "approve", asked["id"])
    scripted.wait(lambda: "down" in results, "the daemon to be down")
    (worker,) = scripted.cast("war")
    settings = box.paths.run_files(worker.run).dir / "settings.json"
    if scripted.kind == "claude":
        groups = json.loads(settings.read_text())["hooks"].values()
        assert min(hook["timeout"] for [group] in groups for hook in group["hooks"]) > 86_400
    assert box.task(task)["status"] == "claimed"

    box.open()

    assert scripted.wait_for_task(task)["attempts"] == 1
    scripted.wait_for_exit(worker)
    assert results[0].strip() == "asked"
    assert box.sql("SELECT id FROM approvals") == [asked]
    assert box.sql("SELECT body FROM artifacts") == [{"body": "Done in the dark"}]
    assert not box.paths.link(worker.run).exists()


def test_a_confined_pandora_is_woken_before_and_after_a_restart(scripted, box):
    sandboxes.enable(box, roles=["pandora"])
    pandora = scripted.open()
    assert box.paths.link(pandora.run).exists()

    for count, words in enumerate(("One", "Two", "Three"), 1):
        if words == "Three":
            box.run("pdx", "daemon", "restart")
        box.run("pdx", "tell", "pandora", words)
        scripted.wait(lambda count=count: len(pandora.heard) >= count, f"the message {words}")
        scripted.wait_for_activity(pandora, "idle")

    assert pandora.heard == ["One", "Two", "Three"]


@pytest.mark.variant
def test_a_confined_run_attaches_its_own_image_and_none_from_outside(scripted, box):
    sandboxes.enable(box)
    outside, content, said = written(box.home / "private.png"), picture(size=(8, 8)), []

    @scripted.part
    def war(me):
        adding = f"{shlex.join(ADD)} --image"
        said.append((yield from me.sh(f"{adding} {outside}")))
        making = f'echo {b64encode(content).decode()} | base64 -d > "$TMPDIR/page.png"'
        yield from me.sh(f'{making} && {adding} "$TMPDIR/page.png"')
        yield from me.finish()

    scripted.open_without_pandora()
    scripted.wait_for_task(scripted.execute())

    assert "cannot be read: No such file" in said[0]
    assert box.sql("SELECT content FROM artifact_images") == [{"content": content}]
