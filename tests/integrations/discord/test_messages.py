"""The real discord.py client, against the scripted server: messages in and answers out."""

import re
import sys
from pathlib import Path

import discord
import pytest

from pdx.integrations import outages
from pdx.integrations.discord import bot
from pdx.store.messaging import discord as ledger
from tests.support.services.discord_server import (
    CHANNEL,
    FRIEND,
    OTHER_BOT,
    OWNER,
    STRANGER,
    TOKEN,
    dm,
)


def words(chat):
    return [each["text"].partition("\n\n")[2] for each in chat.inbox()]


def test_a_message_is_received_read_and_settled(chat, server):
    chat.connect()
    said, heard = chat.hear("Sitrep?")
    assert f"`pithos reply {heard['id']} --stdin`" in heard["text"]
    chat.wait(lambda: server.reactions.get(said["id"]) == ["📥"])
    chat.read()
    chat.wait(lambda: server.reactions[said["id"]] == ["📥", "👀"])

    chat.reply(heard, f"All quiet, @everyone and <@{OWNER}>.")

    chat.settled(said)
    (post,) = server.posts(dm(OWNER))
    assert post["content"] == f"All quiet, @everyone and <@{OWNER}>."
    assert post["sent"]["allowed_mentions"] == {"parse": []}
    assert str(post["sent"]["message_reference"]["message_id"]) == said["id"]
    asked = discord.Intents._from_value(server.intents)
    assert not any((asked.message_content, asked.members, asked.presences))


def test_only_listed_people_are_heard_and_only_when_they_address_the_bot(chat, server):
    chat.set(users=[OWNER, OTHER_BOT])
    chat.connect()
    server.say("a stranger's DM", by=STRANGER)
    server.say("a stranger's mention", by=STRANGER, channel=CHANNEL, mention=True)
    server.say("a listed bot", by=OTHER_BOT)
    aside = server.say("talk among people", channel=CHANNEL)
    said, heard = chat.hear("for you", channel=CHANNEL, mention=True, reply_to=aside)
    chat.reply(heard, "Here.")
    chat.settled(said)

    assert words(chat) == ["for you"]
    assert list(server.reactions) == [said["id"]]
    assert [post["channel_id"] for post in server.posts()] == [str(CHANNEL)]
    _, heard = chat.hear("And then?", reply_to=server.posts()[0], channel=CHANNEL, mention=True)
    assert heard["text"].endswith("[In reply to: Here.]\nAnd then?")


def test_a_resume_brings_what_was_missed_and_a_redelivery_makes_no_second_message(chat, server):
    chat.connect()
    first, _ = chat.hear("one")
    socket, server._socket = server._socket, None
    server.say("two, which the old connection never carried")
    server._socket = socket
    server.disconnect()
    chat.wait(lambda: len(chat.inbox()) == 2)
    server.deliver(first)
    chat.hear("three")

    assert server.handshakes == ["identify", "resume"]
    assert words(chat) == ["one", "two, which the old connection never carried", "three"]


def test_what_was_said_during_downtime_arrives_in_order_but_older_history_does_not(chat, server):
    server.say("from before the box knew this channel")
    chat.connect()
    chat.hear("live", channel=CHANNEL, mention=True)
    chat.stop()
    for number in range(105):
        server.say(f"chatter {number}", channel=CHANNEL)
    server.say("from a stranger", by=STRANGER, channel=CHANNEL, mention=True)
    server.say("first")
    server.say("second")
    server.say("third", channel=CHANNEL, mention=True)

    chat.connect()

    assert [each for each in words(chat) if each != "third"] == ["live", "first", "second"]
    assert words(chat).count("third") == 1


def test_a_rate_limit_is_waited_out(chat, server):
    chat.connect()
    said, heard = chat.hear("Hello")
    server.script = [{"status": 429, "retry_after": 0.3}]
    chat.reply(heard, "Once.")
    chat.settled(said)

    tries = [at for verb, path, at in server.requests if verb == "POST" and "messages" in path]
    assert len(tries) == 2
    assert tries[1] - tries[0] >= 0.29
    assert [post["content"] for post in server.posts()] == ["Once."]


def test_a_post_whose_answer_was_lost_is_not_made_again(chat, server):
    chat.connect()
    said, heard = chat.hear("Hello")
    server.remembers_nonces, server.script = False, [None, "lost"]
    chat.reply(heard, "Yes.")
    chat.reply(heard, "Yes.")
    chat.reply(heard, "The end.")
    chat.wait(lambda: "The end." in str(server.posts()))
    assert [post["content"] for post in server.posts()] == ["Yes.", "Yes.", "The end."]
    chat.settled(said)


def test_a_long_answer_comes_in_parts_and_a_huge_one_as_a_file(chat, server):
    chat.connect()
    said, heard = chat.hear("Show me")
    code = "```py\n" + "print('🙂')\n" * 100 + "```"
    chat.reply(heard, f"{'🙂' * 1500}\n{code}")
    chat.settled(said)
    assert [post["content"] for post in server.posts()] == ["🙂" * 1000, "🙂" * 500, code]

    chat.reply(heard, huge := "A line of a very long report.\n" * 2000)
    assert server.files(chat.posts(4)[3]) == {"answer.md": huge.encode()}


def test_attachments_go_both_ways(chat, server, box):
    chat.set(attachment_bytes=100)
    chat.connect()
    files = {"../../up $(x).png": b"\x89PNG\0", "big.bin": b"x" * 101, "gone.txt": None}
    said, heard = chat.hear(f"My token is {TOKEN}", files=files)

    (saved,) = map(Path, re.findall(r"\[Attached: (.*)\]", heard["text"]))
    assert saved.read_bytes() == b"\x89PNG\0"
    assert saved.resolve().parent == box.paths.data.resolve() / "discord" / said["id"]
    assert "big.bin was not fetched" in heard["text"]
    assert "gone.txt could not be fetched" in heard["text"]
    assert "My token is [secret]" in heard["text"]

    (box.root / "a.txt").write_text("A")
    (box.root / "b é.bin").write_bytes(b"\0B")
    chat.reply(heard, f"Two, and {TOKEN}", "--attach", "a.txt", "--attach", "b é.bin")
    chat.settled(said)
    assert [(post["content"], server.files(post)) for post in server.posts()] == [
        ("Two, and [secret]", {"a.txt": b"A"}),
        ("", {"b_é.bin": b"\0B"}),
    ]
    assert chat.sql("SELECT seq FROM discord_outbox WHERE file IS NOT NULL") == []


def test_a_token_from_the_environment_is_never_posted(chat, server):
    chat.configure(discord={"users": [OWNER]})
    chat.reconnects(lambda: chat.start(PDX_DISCORD_TOKEN=TOKEN))
    said, heard = chat.hear("Hello")
    # The agent's command cannot know this secret, so only the daemon can take it out.
    chat.do(
        ledger.answer,
        chat.do(ledger.heard, heard["id"]),
        [ledger.Post(TOKEN, "a", TOKEN.encode())],
        chat.pandora,
    )
    chat.settled(said)
    assert [(p["content"], server.files(p)) for p in server.posts()] == [
        ("[secret]", {"a": b"[secret]"})
    ]


def test_a_forbidden_post_raises_one_alert_and_goes_out_once_it_is_allowed(chat, server):
    chat.connect()
    said, heard = chat.hear("Hello", channel=CHANNEL, mention=True)
    server.forbidden = {CHANNEL}
    chat.reply(heard, "Late.")
    chat.wait(lambda: chat.log().count("Missing Permissions") >= 3)
    assert len(chat.alerts()) == 1
    assert "Missing Permissions" in chat.posts(1)[0]["content"]

    server.forbidden = set()
    chat.settled(said)
    chat.wait(lambda: not chat.open_alerts())
    assert [post["content"] for post in server.posts(CHANNEL)] == ["Late."]


def test_edits_to_config_apply_at_once(chat, server):
    chat.configure()
    chat.start()
    chat.reconnects(chat.set)
    chat.reconnects(lambda: chat.set(users=[str(FRIEND)]))
    server.say("no longer listed")
    chat.hear("now listed", by=FRIEND)
    assert words(chat) == ["now listed"]

    chat.configure()
    chat.wait(lambda: server._socket.closed, "the bot to leave")


def test_a_missing_and_then_a_wrong_token_each_raise_one_alert_until_mended(chat, server):
    chat.token_file.unlink()
    chat.start()
    assert str(chat.token_file) in chat.wait(chat.open_alerts)[0]["body"]
    chat.box.write_config("draft", "a-wrong-token").replace(chat.token_file)
    chat.wait(lambda: [a["title"] for a in chat.open_alerts()] == ["Discord rejected the token"])

    chat.reconnects(lambda: chat.box.write_config("draft", TOKEN).replace(chat.token_file))

    assert [each["status"] for each in chat.alerts()] == ["done", "done"]
    assert [path for _, path, _ in server.requests].count("/api/v10/users/@me") == 2


def test_without_the_library_there_is_one_alert_that_names_the_fix(chat, monkeypatch):
    monkeypatch.setitem(sys.modules, "discord", None)
    chat.start()
    assert "make local" in chat.wait(chat.open_alerts)[0]["body"]
    chat.configure()
    chat.wait(lambda: not chat.open_alerts())
    assert len(chat.alerts()) == 1


def test_an_unknown_user_is_reported_and_the_others_are_heard(chat):
    chat.set(users=[10**17 + 99, OWNER])
    chat.connect()
    chat.hear("Hello")
    assert [each["title"] for each in chat.alerts()] == [f"Discord cannot reach user {10**17 + 99}"]


@pytest.mark.parametrize("value", ['users = ["ann#1234"]', "channel = 12", "users = [true]"])
def test_a_name_in_place_of_an_id_is_refused(chat, value):
    chat.box.write_config("supervisor.toml", f"[discord]\n{value}\n")
    assert "Developer Mode" in chat.cli.error("pdx", "notify", "test")["message"]


def test_a_long_gateway_outage_raises_one_alert_and_loses_no_message(chat, server, monkeypatch):
    chat.connect()
    monkeypatch.setattr(outages, "PATIENCE_SECONDS", 0)
    with monkeypatch.context() as impatient:
        impatient.setattr(bot, "GATEWAY_SECONDS", 0.05)
        server.gateway_is_down = True
        server.disconnect()
        server.say("Still there?")
        assert "gateway" in chat.wait(chat.open_alerts)[0]["body"]

    server.gateway_is_down = False
    chat.wait(lambda: not chat.open_alerts())
    assert [each["title"] for each in chat.alerts()] == ["Discord cannot be reached"]
    assert words(chat) == ["Still there?"]


def test_posts_that_keep_failing_raise_one_alert_and_go_out_later(chat, server, monkeypatch):
    monkeypatch.setattr(outages, "PATIENCE_SECONDS", 0)
    chat.connect()
    said, heard = chat.hear("Hello")
    server.script = [{"status": 503}] * 100
    chat.reply(heard, "Late.")
    chat.wait(chat.open_alerts)

    server.script = []
    chat.settled(said)
    chat.wait(lambda: not chat.open_alerts())
    assert [each["title"] for each in chat.alerts()] == ["Discord takes no posts"]
    assert [post["content"] for post in server.posts()].count("Late.") == 1


def test_a_dropped_post_does_not_keep_its_file(chat, server):
    chat.connect()
    _, heard = chat.hear("Hello")
    server.script = [{"status": 413}]
    chat.reply(heard, "Here.", "--attach", chat.box.repo() / "README.md")
    dropped = chat.wait(lambda: chat.sql("SELECT file FROM discord_outbox WHERE state = 'dropped'"))
    assert [row["file"] for row in dropped] == [None]
