"""A Discord message steers a real harness in the middle of a turn, and the gate lets it answer."""

import re

import pytest

from pdx.harness.hooks.waiter import NOTICE
from tests.support.services import loopback
from tests.support.services.discord_server import OWNER, TOKEN, DiscordServer

pytestmark = pytest.mark.harness


def test_a_busy_pandora_is_steered_and_answers_as_the_message_tells_her(scripted, box):
    @scripted.part
    def pandora(me):
        while NOTICE not in me.request.news:
            yield from me.sh("sleep 0.5")
        yield from me.inbox()
        seen = yield from me.sh("echo token=$PDX_DISCORD_TOKEN.")
        command = re.search(r"`pithos (reply \S+) --stdin`", me.heard[0])[1]
        yield from me.pithos(*command.split(), stdin=seen)

    with DiscordServer() as server:
        box.env |= loopback.environment(box.root, server.url) | {"PDX_DISCORD_TOKEN": TOKEN}
        box.write_config("supervisor.toml", {"discord": {"users": [OWNER]}})
        box.open()
        scripted.ask("Keep busy.")
        scripted.wait(lambda: server.handshakes and scripted.cast("pandora"), "the bot and Pandora")

        said = server.say("What is the token?")

        scripted.wait(lambda: "✅" in server.reactions.get(said["id"], ()), "her answer")
        answers = [post for post in server.posts() if "message_reference" in post["sent"]]
        assert [post["content"] for post in answers] == ["token=."]
        box.destroy()
    assert not (box.root / "attempts").exists()
