"""What waits on a person, its buttons, and the slash commands."""

import pytest

from pdx.integrations import interruptions
from pdx.store.graph import alerts
from pdx.store.supervision import approvals
from tests.support.services.discord_server import CHANNEL, FRIEND, OWNER, STRANGER, buttons, dm


@pytest.mark.parametrize(
    ("label", "status", "standing"),
    [("Approve", "approved", 0), ("Always in this repo", "approved", 1), ("Deny", "denied", 0)],
)
def test_an_approval_is_answered_by_a_listed_user_only(chat, server, label, status, standing):
    chat.connect()
    approval = chat.ask("git push origin main")
    (post,) = chat.posts(1)
    assert "git push origin main" in post["content"]
    before = chat.do(approvals.get, approval)

    assert "does not listen" in chat.outcome(server.press(buttons(post)[label], by=STRANGER))
    assert chat.do(approvals.get, approval) == before
    button = buttons(post)[label]
    assert chat.outcome(server.press(button)) == f"{approval} is {status}."

    after = chat.do(approvals.get, approval)
    assert (after.status, after.standing, after.decided_by) == (status, standing, "discord")
    chat.wait(lambda: not post["components"], "the buttons to go")
    assert post["content"].endswith(f"**{status.capitalize()}** (discord)")
    assert post["edit"]["allowed_mentions"] == {"parse": []}
    assert "no longer waits" in chat.outcome(server.press(button))


def test_a_call_cannot_hide_behind_its_length_or_its_markup(chat, server):
    chat.connect()
    approval = chat.ask(command := f"echo '``` **Safe** ````' {'🙂' * 3000}; git push --force")
    (post,) = chat.posts(1)
    assert post["content"].count("```") == 2
    assert server.files(post)["call.txt"].decode().endswith(command)
    chat.do(approvals.close, approval, "expired", "Nobody answered.")
    chat.wait(lambda: post["content"].endswith("**Expired**"))


def test_an_alert_is_posted_once_and_its_button_outlives_a_restart(chat, server):
    chat.set(users=[OWNER, FRIEND])
    chat.connect()
    chat.add()
    task = chat.fail(reason="The disk is full.")
    posts = chat.posts(2)
    assert {int(post["channel_id"]) for post in posts} == {dm(OWNER), dm(FRIEND)}
    assert "The disk is full." in posts[0]["content"]
    replay = buttons(posts[0])["Replay"]
    chat.stop()
    chat.connect()

    assert chat.outcome(server.press(replay, by=FRIEND)) == f"Requeued {task}."

    chat.wait(lambda: not any(post["components"] for post in posts))
    assert (chat.task(task).status, len(server.posts())) == ("queued", 2)
    chat.fail()
    assert "no longer waits" in chat.outcome(server.press(replay))
    assert chat.task(task).status == "failed"


@pytest.mark.parametrize(("held", "status"), [(False, "cancelled"), (True, "done")])
def test_an_alert_is_dismissed_even_while_pandora_holds_it(chat, server, held, status):
    chat.set(channel=CHANNEL)
    alert = chat.do(alerts.raise_alert, "test", "Broken", "🙂" * 9000)
    if held:
        chat.claim("escalate", run=chat.pandora)
    chat.connect()
    (post,) = chat.posts(1)
    assert (post["channel_id"], list(buttons(post))) == (str(CHANNEL), ["Dismiss"])

    chat.outcome(server.press(buttons(post)["Dismiss"]))

    assert chat.task(alert.id).status == status
    chat.wait(lambda: not post["components"])


def test_status_is_for_listed_users_and_bad_input_is_explained(chat, server):
    chat.add(title="Mend the ```fence```")
    chat.connect()
    assert [each["name"] for each in server.commands] == ["status", "stop"]
    status = chat.outcome(server.slash("status"))
    assert ("Mend the" in status, status.count("```")) == (True, 2)
    assert "Mend the" not in chat.outcome(server.slash("status", by=STRANGER))
    assert "not a role, a run" in chat.outcome(server.slash("stop", run="nobody"))
    assert "0 live runs" in chat.outcome(server.slash("stop", run="war"))
    assert "no such button" in chat.outcome(server.press("nuke:all"))


def test_a_session_that_is_only_starting_is_not_worth_telling(chat, monkeypatch):
    def item(kind, age):
        return interruptions.Item(kind, kind, "id", "Title", chat.store.clock() - age, "pdx attach")

    items = [item("dialog", 1), item("input", 60), item("approval", 0)]
    monkeypatch.setattr(interruptions, "waiting", lambda *_: items)
    monkeypatch.setattr(interruptions, "GRACE_SECONDS", 50)
    found = chat.do(interruptions.worth_telling, None)
    assert found.items == items[1:]
    assert 0 < found.more_in <= 49


def test_one_post_replays_all_that_broke_of_one_cause(chat, server):
    broken = [chat.add() and chat.fail() for _ in range(2)]
    chat.connect()
    (post,) = chat.posts(1)

    assert chat.outcome(server.press(buttons(post)["Replay"])) == f"Requeued {', '.join(broken)}."

    assert chat.open_alerts() == []
