"""A whole box, reached from Discord and reaching out through apprise."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from pdx.supervisor import presence
from tests.support import fagent
from tests.support.fagent import do, on, on_message
from tests.support.services import loopback
from tests.support.services.discord_server import (
    CHANNEL,
    OWNER,
    STRANGER,
    TOKEN,
    DiscordServer,
    buttons,
)
from tests.support.services.webhook import SECRET, webhook


@pytest.fixture
def server(box):
    with DiscordServer() as scripted:
        box.env |= loopback.environment(box.root, scripted.url)
        box.write_config("supervisor.toml", {"discord": {"users": [OWNER]}})
        yield scripted
        box.destroy()
    assert not (box.root / "attempts").exists()


def open_box(box, server, **secrets):
    def connections():
        return box.paths.log.exists() and box.paths.log.read_text().count('"connected"')

    before = connections()
    box.run("pdx", "open", "--detach", env={"PDX_DISCORD_TOKEN": TOKEN, **secrets})
    box.wait(lambda: connections() > before, "the bot to connect")


def outcome(box, server, interaction):
    return box.wait(lambda: [a for a in server.answers.get(interaction, ()) if a.get("content")])[0]


def test_a_message_is_answered_although_the_daemon_is_killed_in_between(box, server):
    go = box.root / "go"
    answer = do("run", argv=["pithos", "reply", "{id}", "--stdin"], stdin="You said {said}.")
    pattern = r"(?s)pithos reply (?P<id>\S+).*\n\n(?P<said>.*)"
    agents = fagent.install(box, on_message(pattern, do("wait", path=go), answer))
    open_box(box, server)
    server.say("let me in", by=STRANGER)
    first = server.say("ping", channel=CHANNEL, mention=True)
    agents.wait_for("message", role="pandora")

    os.kill(presence.find(box.paths).pid, signal.SIGKILL)
    box.wait(lambda: not presence.find(box.paths), "the daemon to be gone")
    go.touch()
    agents.wait_for("run", role="pandora")
    second = server.say("anyone there")
    assert server.posts() == []
    open_box(box, server)
    server.deliver(first)

    for said in (first, second):
        box.wait(lambda said=said: server.reactions.get(said["id"]) == ["📥", "👀", "✅"], said)
    assert [(post["channel_id"], post["content"]) for post in server.posts()] == [
        (first["channel_id"], "You said ping."),
        (second["channel_id"], "You said anyone there."),
    ]
    assert len(agents.log("message", role="pandora")) == 2


def test_a_run_is_stopped_and_replayed_from_discord_and_no_secret_gets_out(box, server):
    agents = fagent.install(box, on("triage", do("hang", first=1)))
    with webhook() as hook:
        open_box(box, server, PDX_NOTIFY_URLS=hook.url)
        task = box.add("Think for ever")
        run = agents.wait_for("claim", role="toil")["run_id"]

        environments = []
        for process in box.processes():
            with suppress(psutil.NoSuchProcess):
                environments.append(f"{process.environ()} {process.cmdline()}")
        assert all(any(part in e for e in environments) for part in ("tmux", "shim", "daemon", run))
        environments.append(box.tmux("show-environment", "-g"))
        assert not [each for each in environments if TOKEN in each or SECRET in each]

        offered = server.slash("stop", typing=True, run="think")
        choices = box.wait(lambda: server.answers.get(offered))[0]["choices"]
        assert [each["value"] for each in choices] == [run]
        outcome(box, server, server.slash("stop", by=STRANGER, run=run))
        assert box.task(task)["status"] in ("claimed", "running")
        assert f"Stopped {run}" in outcome(box, server, server.slash("stop", run="toil"))["content"]

        (alert,) = box.wait(server.posts, "the alert")
        assert "Stopped by owner on Discord" in alert["content"]
        assert f"pdx task replay {task}" in box.wait(lambda: hook.taken)[0]["message"]
        outcome(box, server, server.press(buttons(alert)["Replay"], by=STRANGER))
        assert box.task(task)["status"] == "failed"
        server.press(buttons(alert)["Replay"])
        box.wait_for_task(task, "done")
        box.close()

    for file in filter(Path.is_file, box.root.rglob("*")):
        assert not any(each.encode() in file.read_bytes() for each in (TOKEN, SECRET)), file


def test_a_box_with_neither_configured_imports_neither(box):
    fagent.install(box)
    box.env |= loopback.environment(box.root)
    box.open()
    box.wait_for_task(box.add("Work"), "done")
    os.kill(presence.find(box.paths).pid, signal.SIGTERM)
    listed = box.root / "daemon-modules"
    box.wait(lambda: listed.exists() and listed.read_text().endswith("\n"), "the daemon to exit")
    imported = set(listed.read_text().split())
    assert "pdx.daemon.outreach" in imported
    assert not imported & {
        "discord",
        "aiohttp",
        "apprise",
        "pdx.integrations.discord",
        "pdx.integrations.interruptions",
    }
