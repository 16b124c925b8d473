"""The real apprise, against loopback servers."""

import pytest
import structlog

from pdx.daemon.service import managers
from pdx.integrations import notify
from pdx.store.graph import alerts
from pdx.store.supervision import approvals
from tests.support.cli import InProcess
from tests.support.services import loopback, service_manager
from tests.support.services.outreach import OutreachDriver
from tests.support.services.webhook import SECRET, webhook


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with loopback.confined(), webhook() as server:
        yield server


@pytest.fixture
def outreach(box, endpoint, monkeypatch):
    monkeypatch.setattr(notify, "GATHER_SECONDS", 0.01)
    monkeypatch.setattr(notify, "RETRY_SECONDS", 0.005)
    outreach = OutreachDriver(box, "notify")
    yield outreach
    outreach.stop()
    structlog.reset_defaults()
    assert SECRET not in outreach.log() + str(outreach.dump())


def use(outreach, *urls):
    outreach.box.write_config("urls", "# Phones\n" + "\n".join(urls))
    outreach.configure(notify={"urls_file": "urls"})


def hears(outreach, endpoint, words):
    return outreach.wait(
        lambda: [each for each in endpoint.taken if words in each["message"]], words
    )[0]


def test_each_wait_is_told_once_even_across_a_restart(outreach, endpoint):
    outreach.start(PDX_NOTIFY_URLS=endpoint.url)
    outreach.add(title="Ordinary work waits on nobody")
    first = outreach.ask("git push origin main")
    assert f"pdx approve {first}" in hears(outreach, endpoint, "git push origin main")["message"]
    outreach.wait(lambda: outreach.sql("SELECT * FROM notified"))
    outreach.stop()
    outreach.start(PDX_NOTIFY_URLS=endpoint.url)

    outreach.ask("npm publish")

    assert "git push" not in hears(outreach, endpoint, "npm publish")["message"]
    assert len(endpoint.taken) == 2
    outreach.do(approvals.decide, first, approve=True)
    outreach.wait(lambda: first not in str(outreach.sql("SELECT * FROM notified")))


def test_a_burst_is_one_notification_and_pings_nobody(outreach, endpoint):
    for number in range(12):
        outreach.do(alerts.raise_alert, "test", f"@everyone <!channel> <@1> {number}", "Body")
    outreach.start()
    use(outreach, endpoint.url)

    told = hears(outreach, endpoint, "And 2 more")
    assert told["title"] == "Pandora's Box: 12 things wait on you"
    assert not any(ping in told["message"] for ping in ("@everyone", "<!channel", "<@1"))


def test_a_failing_destination_raises_one_alert_and_catches_up(outreach, endpoint):
    with webhook() as other:
        other.status = 500
        use(outreach, endpoint.url, other.url)
        outreach.start()
        outreach.ask("git push")
        hears(outreach, endpoint, "Notifications to URL 2 (json) fail")

        other.status = 200
        hears(outreach, other, "git push")

    outreach.wait(lambda: not outreach.open_alerts())
    assert len(outreach.alerts()) == 1
    assert sum("git push" in each["message"] for each in endpoint.taken) == 1


def test_a_missing_file_is_an_alert_until_it_is_there(outreach, endpoint):
    outreach.configure(notify={"urls_file": "urls"})
    outreach.start()
    assert "notify.urls_file" in outreach.wait(outreach.open_alerts)[0]["body"]
    outreach.box.write_config("urls", endpoint.url)
    outreach.wait(lambda: not outreach.open_alerts())


def test_the_test_command_names_what_failed_and_never_a_url(outreach, endpoint):
    cli = InProcess(outreach.box)
    assert "PDX_NOTIFY_URLS" in cli.error("pdx", "notify", "test")["message"]
    use(outreach, endpoint.url)
    assert cli.json("pdx", "notify", "test", "--json")["sent"] == ["URL 1 (json)"]
    assert len(endpoint.taken) == 1

    use(outreach, endpoint.url, f"nonsense://{SECRET}")
    said = cli.error("pdx", "notify", "test")["message"]
    assert "URL 2 (nonsense): apprise does not understand it" in said
    for table in (
        {"urls_file": endpoint.url},
        {"urls_file": [endpoint.url]},
        {"urls": [endpoint.url]},
    ):
        outreach.configure(notify=table)
        said += cli.error("pdx", "notify", "test")["message"]
    assert "cannot go here" in said
    assert SECRET not in said


def test_a_file_of_urls_may_be_utf16_and_an_older_encoding_is_named(outreach, endpoint):
    cli, text = InProcess(outreach.box), f"# Téléphones\r\n{endpoint.url}\r\n"
    use(outreach)
    file = outreach.box.paths.user / "urls"
    file.write_bytes(text.encode("utf-16"))
    assert cli.json("pdx", "notify", "test", "--json")["sent"] == ["URL 1 (json)"]
    file.write_bytes(text.encode("cp1252"))
    assert f"{file} is not UTF-8" in cli.error("pdx", "notify", "test")["message"]


def test_the_test_command_tries_the_urls_that_the_service_has(outreach, endpoint, box):
    outreach.configure()
    box.write_config(".env", f"PDX_NOTIFY_URLS={endpoint.url}\n")
    service_manager.install(box, "systemctl")
    assert "nowhere" in InProcess(box).error("pdx", "notify", "test")["message"]
    unit = managers.find(box.paths, box.env).file
    unit.parent.mkdir(parents=True)
    unit.touch()
    assert InProcess(box).json("pdx", "notify", "test", "--json")["sent"] == ["URL 1 (json)"]
