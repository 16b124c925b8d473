"""Landing checks on hosts."""

import threading
from contextlib import suppress

import psutil
import pytest

from pdx.remote import health
from pdx.store.graph import alerts
from pdx.store.supervision import holdups
from pdx.workspace.landing import checking
from pdx.workspace.landing.job import Job
from pdx.workspace.settings import settings_for
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

# It notes that it has begun, in its host's home, and goes on until `go` is there.
WAITS = ["sh", "-c", "echo $$ >> ~/began; until [ -e ~/go ]; do sleep 0.05; done"]
SERVES = ["sh", "-c", "sleep 600 > /dev/null &"]


def began(host):
    file = host.home / "began"
    return file.read_text().split() if file.exists() else []


def check(driver):
    settings, tip = settings_for(driver.config, driver.repo), driver.git("rev-parse", "main")
    job = Job(driver.store, driver.config, "run_hope", driver.add(land=True).land)
    return checking.placed(job, driver.repo, tip, settings)


def is_clean(far, name):
    far.hosts[name].wait_until_idle()
    return far.left(name) == []


def test_a_verdict_from_a_host_is_for_exactly_that_tree(far, driver):
    secret = "k3J9xQ2mV8pL5nR7tY1w"
    driver.commit(driver.repo, {".gitignore": ".env\nready\n"})
    (driver.repo / ".env").write_text(f"API_TOKEN={secret}\n")
    script = """git rev-parse HEAD >> ~/began; test -e ready
        [ ! -e rewrites ] || echo changed > README.md
        [ ! -e broken ] || { cat .env; echo It is broken; exit 1; }"""
    far.configure(check=["sh", "-ec", script], setup=["touch", "ready"], copy_files=[".env"])
    good, bad, odd = (driver.finished(name, {name: "x"}) for name in ("a", "broken", "rewrites"))

    driver.drain()

    assert driver.statuses(good, bad, odd) == ["done", "failed", "done"]
    assert driver.result(good)["checked"]
    assert driver.result(good)["commit"] == began(far.hosts["far"])[0]
    assert driver.result(odd)["check"] == "unchecked: the check or its set-up changed README.md"
    said = str(driver.box.sql("SELECT * FROM events")) + str(driver.artifacts(bad))
    assert "It is broken" in said
    assert "It ran on the host far" in said
    assert "API_TOKEN=" in said
    assert secret not in said
    assert is_clean(far, "far")


def test_checks_spread_over_the_slots_and_leave_nothing_however_they_end(far, driver):
    hosts = {"far": {"slots": 1}, "other": {"slots": 1}, "idle": {"roles": ["war"]}}
    far.configure(hosts=hosts, check=WAITS, setup=SERVES)
    one, other = far.hosts["far"], far.hosts["other"]
    first = check(driver).start()
    wait_until(lambda: began(one))
    second, third = check(driver).start(), check(driver).start()
    wait_until(lambda: began(other))
    assert len(began(one)) == 1

    first.stop()

    assert not psutil.pid_exists(int(began(one)[0]))
    assert not first.result.result().passed
    wait_until(lambda: len(began(one)) == 2)
    one.cut()
    assert is_clean(far, "far")
    assert len(began(other)) == 1
    other.write("go", "")
    assert [each.result.result(60).host for each in (second, third)] == ["other", "other"]
    assert all(each.result.result().passed for each in (second, third))
    assert is_clean(far, "other")


def test_a_host_that_is_lost_makes_a_landing_wait_until_it_is_back_or_given_up(far, driver, box):
    far.configure(check=WAITS, setup=SERVES)
    host = far.hosts["far"]
    first, second = driver.finished(), driver.finished("Add b", {"b.txt": "b\n"})

    def kill_its_far_side():
        wait_until(lambda: began(host))
        for process in host.processes():
            with suppress(psutil.NoSuchProcess):
                if process.cmdline()[-2:] == ["host", "serve"]:
                    process.kill()

    killer = threading.Thread(target=kill_its_far_side)
    killer.start()
    waiting = driver.land(first)
    killer.join()

    assert (waiting.status, waiting.attempts) == ("queued", 0)
    assert waiting.parked == "The check cannot run on the host far"
    assert far.left()
    why = holdups.Holdup("host:far", waiting.parked, "", quiet_tries=2)
    for has_alert in (False, True):
        with driver.store.write() as tx:
            assert not alerts.keyed(tx, why.key)
            holdups.review(tx, why.key, False, 0)
            holdups.meet(tx, why, waiting.id, 0, at_work=True)
            assert bool(alerts.keyed(tx, why.key)) == has_alert
    host.write("go", "")
    with driver.store.write() as tx:
        holdups.review(tx, holdups.key("host:far"), False, 0)
    assert driver.land(first).status == "done"
    assert is_clean(far, "far")

    host.cut()
    health.set_given_up(box.paths, "far", True)
    (box.home / "go").touch()
    assert driver.land(second).status == "done"
    assert driver.result(second)["checked"]
    assert len(began(host)) == 2


@pytest.mark.sandbox
def test_a_check_on_a_host_is_confined_there(far, driver):
    private = far.hosts["far"].write("private.txt", "private")
    far.configure({"sandbox": {"enabled": True}}, check=["sh", "-c", f"ls; ! cat {private}"])

    verdict = check(driver).run()

    assert (verdict.passed, verdict.host) == (True, "far")
    assert "README.md" in verdict.output
    assert is_clean(far, "far")
