"""The ways of addressing the bot in a server, where Discord hides most text from it."""

import pytest

from tests.support.services.discord_server import (
    BOT_ROLE,
    CHANNEL,
    OTHER_ROLE,
    STRANGER,
    THREAD,
)


@pytest.fixture
def post(chat, server):
    """A post of the bot's in the channel."""
    server.is_in_guild = True
    chat.connect()
    _, heard = chat.hear("How is it going?", channel=CHANNEL, mention=True)
    chat.reply(heard, "Shall I land it?")
    return chat.posts(1)[0]


def test_its_role_and_a_reply_with_no_ping_reach_pandora(chat, server, post):
    server.message_content_intent = True
    strangers = server.say("Lunch?", by=STRANGER, channel=CHANNEL)
    server.say("Not for her.", channel=CHANNEL, reply_to=strangers)
    server.say("Nor this.", channel=CHANNEL, role=OTHER_ROLE)
    server.say("Nor from me.", by=STRANGER, channel=CHANNEL, role=BOT_ROLE, reply_to=post)

    _, by_role = chat.hear("Fix the cart.", channel=THREAD, role=BOT_ROLE)
    _, by_reply = chat.hear("Yes.", channel=CHANNEL, reply_to=post, files={"a.txt": b"a"})

    assert by_role["text"].endswith("]\n\nFix the cart.")
    assert "[In reply to: Shall I land it?]\nYes.\n[Attached: " in by_reply["text"]
    assert len(chat.inbox()) == 3


def test_beside_a_local_only_repo_a_reply_passes_on_only_the_ids_of_a_post(chat, server, post):
    chat.reply(chat.inbox()[0], "Landed task_amber-fox: a secret.")
    notice = chat.posts(2)[1]
    file = chat.box.paths.user / "supervisor.toml"
    marked = f'{file.read_text()}\n[landing.repos."~/vault"]\nlocal_only = true\n'
    chat.box.write_config(file.name, marked)

    _, heard = chat.hear("Undo it.", channel=CHANNEL, mention=True, reply_to=notice)

    assert heard["text"].endswith("[In reply to a message about: task_amber-fox]\nUndo it.")


def test_text_that_discord_hides_is_asked_for_again_once(chat, server, post):
    by_role = server.say("Fix the cart.", channel=CHANNEL, role=BOT_ROLE)
    server.deliver(by_role)
    by_reply = server.say("Yes.", channel=CHANNEL, reply_to=post)

    _, *hints = chat.posts(3)
    answered = [str(hint["sent"]["message_reference"]["message_id"]) for hint in hints]
    assert answered == [by_role["id"], by_reply["id"]]
    assert all("Message Content Intent" in hint["content"] for hint in hints)
    assert len(chat.inbox()) == 1


def test_its_role_is_heard_after_downtime(chat, server, post):
    server.message_content_intent = True
    chat.stop()
    server.say("Fix the cart.", channel=CHANNEL, role=BOT_ROLE)
    chat.connect()
    assert chat.inbox()[-1]["text"].endswith("]\n\nFix the cart.")


def test_a_thread_that_refuses_the_answer_names_its_permission(chat, server, post):
    server.forbidden.add(THREAD)
    _, heard = chat.hear("And here?", channel=THREAD, mention=True)
    chat.reply(heard, "Here too.")
    sql = "SELECT body FROM tasks WHERE title LIKE 'Discord refused%'"
    assert "Send Messages in Threads" in chat.wait(lambda: chat.sql(sql), "the alert")[0]["body"]

    server.forbidden.clear()
    assert chat.wait(lambda: server.posts(THREAD), "the answer")[0]["content"] == "Here too."
