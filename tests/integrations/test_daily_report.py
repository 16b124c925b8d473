"""The report goes out once a day, by the real apprise and the real discord.py, on loopback."""

import time

import pytest

from pdx.config.load import load
from pdx.domain.errors import ConfigError
from pdx.integrations import daily_report
from tests.integrations.discord.conftest import chat, server  # noqa: F401
from tests.integrations.test_notify import endpoint, outreach  # noqa: F401
from tests.support.cli import InProcess
from tests.support.services.discord_server import OWNER

# ruff: noqa: F811
DAY = 86400
SEVEN = time.mktime((2027, 1, 15, 7, 0, 0, 0, 0, -1))


@pytest.fixture(autouse=True)
def _quick_looks(monkeypatch):
    monkeypatch.setattr(daily_report, "LOOK_SECONDS", 0.02)


def finish_one(driver):
    driver.add()
    driver.finish()


def test_a_notification_comes_once_a_day_across_restarts_and_failures(outreach, endpoint):
    def reports():
        return [each["message"] for each in endpoint.taken if "Since" in each["message"]]

    def restart_and_hear(words):
        """A later notification shows that the service has looked, and sent no report."""
        outreach.stop()
        outreach.start(PDX_NOTIFY_URLS=endpoint.url)
        outreach.ask(words)
        outreach.wait(lambda: words in str(endpoint.taken))
        outreach.ask(f"{words} again")
        outreach.wait(lambda: f"{words} again" in str(endpoint.taken))

    clock = outreach.store.clock = outreach.clock
    clock.now = SEVEN
    restart_and_hear("with no time set")
    assert reports() == []
    outreach.configure(report={"at": "7:30am"})
    outreach.wait(lambda: outreach.sql("SELECT 1 FROM notified WHERE key GLOB 'report:*'"))
    finish_one(outreach)
    restart_and_hear("before the time")
    assert len(reports()) == 1

    endpoint.status = 500
    clock.advance(1800)
    outreach.wait(lambda: "not sent" in outreach.log())
    endpoint.status = 200
    outreach.wait(lambda: outreach.sql("SELECT 1 FROM notified WHERE key GLOB 'report:*-15:*'"))
    outreach.configure(report={"at": "07:10"})
    restart_and_hear("after the time")
    assert len(reports()) == 2
    assert "Since Fri 07:00 · 1 task done" in reports()[1]

    outreach.stop()
    clock.advance(3 * DAY)
    restart_and_hear("days later")
    assert len(reports()) == 3
    assert "Since Fri 07:30" in reports()[2]


def test_discord_gets_one_post_a_day_with_the_whole_attached_if_it_is_long(chat, server):
    def reports():
        return [post for post in server.posts() if post["content"].startswith("**Report**")]

    clock = chat.store.clock = chat.clock
    clock.now = SEVEN + 3600
    discord = {"users": [OWNER], "token_file": str(chat.token_file)}
    chat.configure(discord=discord, report={"at": "07:30"})
    chat.connect()
    assert "Nothing landed" in chat.wait(reports)[0]["content"]
    chat.wait(lambda: not chat.sql("SELECT 1 FROM discord_outbox WHERE state != 'sent'"))
    chat.stop()
    for number in range(30):
        chat.add()
        chat.fail(reason=f"Cause {number}")
        chat.finish("escalate")
    chat.connect()
    chat.ask()
    chat.posts(2)
    assert len(reports()) == 1

    clock.advance(DAY)

    (second,) = chat.wait(lambda: reports()[1:])
    assert "30 failed" in second["content"]
    assert [each["filename"] for each in second["attachments"]] == ["report.txt"]


@pytest.mark.parametrize("at", ['"07:30"', '"7:30 AM"', "07:30:00"])
def test_the_time_is_read_as_people_write_it_and_doctor_misses_a_destination(box, at):
    InProcess(box).run("pdx", "init")
    box.write_config("supervisor.toml", f"[report]\nat = {at}\n")
    assert load(box.paths).section(daily_report.DailyReport).at == "07:30:00"
    assert "nowhere to go" in box.run("pdx", "doctor", check=False).stdout


@pytest.mark.parametrize("at", ['"25:00"', '"tomorrow 7am"', "7", '"2h"', '""'])
def test_what_is_no_time_of_day_is_refused(box, at):
    box.write_config("supervisor.toml", f"[report]\nat = {at}\n")
    with pytest.raises(ConfigError, match="time of day"):
        load(box.paths)
