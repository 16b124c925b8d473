"""The real apprise, against loopback servers."""

import pytest
import structlog

from pdx.daemon.service import managers
from pdx.integrations import notify
from pdx.store.graph import alerts
from pdx.store.supervision import approvals
from tests.support.cli import InProcess
from tests.support.services import loopback, service_manager
from tests.support.services.outreach import Rig
from tests.support.services.webhook import SECRET, webhook


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with loopback.confined(), webhook() as server:
        yield server


@pytest.fixture
def rig(box, endpoint, monkeypatch):
    monkeypatch.setattr(notify, "GATHER_SECONDS", 0.01)
    monkeypatch.setattr(notify, "RETRY_SECONDS", 0.005)
    rig = Rig(box, "notify")
    yield rig
    rig.stop()
    structlog.reset_defaults()
    assert SECRET not in rig.log() + str(rig.dump())


def use(rig, *urls):
    rig.box.write_config("urls", "# Phones\n" + "\n".join(urls))
    rig.configure(notify={"urls_file": "urls"})


def hears(rig, endpoint, words):
    return rig.wait(lambda: [each for each in endpoint.taken if words in each["message"]], words)[0]


def test_each_wait_is_told_once_even_across_a_restart(rig, endpoint):
    rig.start(PDX_NOTIFY_URLS=endpoint.url)
    rig.add(title="Ordinary work waits on nobody")
    first = rig.ask("git push origin main")
    assert f"pdx approve {first}" in hears(rig, endpoint, "git push origin main")["message"]
    rig.wait(lambda: rig.sql("SELECT * FROM notified"))
    rig.stop()
    rig.start(PDX_NOTIFY_URLS=endpoint.url)

    rig.ask("npm publish")

    assert "git push" not in hears(rig, endpoint, "npm publish")["message"]
    assert len(endpoint.taken) == 2
    rig.do(approvals.decide, first, approve=True)
    rig.wait(lambda: first not in str(rig.sql("SELECT * FROM notified")))


def test_a_burst_is_one_notification_and_pings_nobody(rig, endpoint):
    for number in range(12):
        rig.do(alerts.raise_alert, "test", f"@everyone <!channel> <@1> {number}", "Body")
    rig.start()
    use(rig, endpoint.url)

    told = hears(rig, endpoint, "And 2 more")
    assert told["title"] == "Pandora's Box: 12 things wait on you"
    assert not any(ping in told["message"] for ping in ("@everyone", "<!channel", "<@1"))


def test_a_failing_destination_raises_one_alert_and_catches_up(rig, endpoint):
    with webhook() as other:
        other.status = 500
        use(rig, endpoint.url, other.url)
        rig.start()
        rig.ask("git push")
        hears(rig, endpoint, "Notifications to URL 2 (json) fail")

        other.status = 200
        hears(rig, other, "git push")

    rig.wait(lambda: not rig.open_alerts())
    assert len(rig.alerts()) == 1
    assert sum("git push" in each["message"] for each in endpoint.taken) == 1


def test_a_missing_file_is_an_alert_until_it_is_there(rig, endpoint):
    rig.configure(notify={"urls_file": "urls"})
    rig.start()
    assert "notify.urls_file" in rig.wait(rig.open_alerts)[0]["body"]
    rig.box.write_config("urls", endpoint.url)
    rig.wait(lambda: not rig.open_alerts())


def test_the_test_command_names_what_failed_and_never_a_url(rig, endpoint):
    cli = InProcess(rig.box)
    assert "PDX_NOTIFY_URLS" in cli.error("pdx", "notify", "test")["message"]
    use(rig, endpoint.url)
    assert cli.json("pdx", "notify", "test", "--json")["sent"] == ["URL 1 (json)"]
    assert len(endpoint.taken) == 1

    use(rig, endpoint.url, f"nonsense://{SECRET}")
    said = cli.error("pdx", "notify", "test")["message"]
    assert "URL 2 (nonsense): apprise does not understand it" in said
    for table in (
        {"urls_file": endpoint.url},
        {"urls_file": [endpoint.url]},
        {"urls": [endpoint.url]},
    ):
        rig.configure(notify=table)
        said += cli.error("pdx", "notify", "test")["message"]
    assert "cannot go here" in said
    assert SECRET not in said


def test_a_file_of_urls_may_be_utf16_and_an_older_encoding_is_named(rig, endpoint):
    cli, text = InProcess(rig.box), f"# Téléphones\r\n{endpoint.url}\r\n"
    use(rig)
    file = rig.box.paths.user / "urls"
    file.write_bytes(text.encode("utf-16"))
    assert cli.json("pdx", "notify", "test", "--json")["sent"] == ["URL 1 (json)"]
    file.write_bytes(text.encode("cp1252"))
    assert f"{file} is not UTF-8" in cli.error("pdx", "notify", "test")["message"]


def test_the_test_command_tries_the_urls_that_the_service_has(rig, endpoint, box):
    rig.configure()
    box.write_config(".env", f"PDX_NOTIFY_URLS={endpoint.url}\n")
    service_manager.install(box, "systemctl")
    assert "nowhere" in InProcess(box).error("pdx", "notify", "test")["message"]
    unit = managers.find(box.paths, box.env).file
    unit.parent.mkdir(parents=True)
    unit.touch()
    assert InProcess(box).json("pdx", "notify", "test", "--json")["sent"] == ["URL 1 (json)"]
