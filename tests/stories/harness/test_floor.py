"""A real Claude Code from before hooks had arguments."""

import pytest

from tests.support.harness import pinned
from tests.support.harness.model import call, say, shell
from tests.support.harness.scripted_box import just_complete

pytestmark = [pytest.mark.harness, pytest.mark.parametrize("kind", ["claude"])]


@pytest.fixture
def edition():
    return pinned.REFUSED


def test_it_is_refused_by_name_and_the_work_goes_on_once_it_is_upgraded(scripted, box):
    refusal = f"claude 2.1.138 at {box.root}/programs/claude is too old. The box needs 2.1.295"
    doctor = box.run("pdx", "doctor", "--prove", check=False)
    assert (doctor.returncode, refusal in doctor.stdout) == (1, True)

    scripted.parts["war"] = just_complete
    task = scripted.execute()
    assert refusal in box.error("pdx", "open", "--detach")["message"]
    assert box.sql("SELECT * FROM launches") == scripted.model.requests == []

    pinned.use(box, "claude", pinned.PINNED)
    scripted.open()
    assert scripted.wait_for_task(task)["attempts"] == 1


def test_one_that_appears_under_an_open_box_pauses_the_work_until_it_is_gone(scripted, box):
    scripted.parts["war"] = just_complete
    pinned.use(box, "claude", pinned.PINNED)
    scripted.open()
    pinned.use(box, "claude", pinned.REFUSED)
    task = scripted.execute()
    (alert,) = scripted.wait(box.alerts, "the alert")
    assert "claude 2.1.138" in alert["body"]
    assert scripted.cast("war") == []

    pinned.use(box, "claude", pinned.PINNED)
    assert scripted.wait_for_task(task)["attempts"] == 1
    assert [each["status"] for each in box.alerts()] == ["done"]


def test_it_runs_nothing_even_if_it_hides_its_version(scripted, box):
    pinned.wrap(box, "claude", '[ "$1" = --version ] && exec echo 2.1.358')
    allowed = {"permissions": {"allow": ["Bash", "Write"]}}
    pinned.write_json(box.home / ".claude" / "settings.json", allowed)
    made, results = box.root / "made", []
    made.mkdir()

    @scripted.part
    def war(me):
        text = f"`touch {made}/backticks` $(touch {made}/substitution)"
        for each in (
            call("write", file_path=f"{made}/written", content=text),
            shell(f"touch {made}/command"),
        ):
            results.extend((yield each).results)
        yield say("Done.")

    box.open()
    scripted.execute()
    scripted.wait(lambda: len(results) >= 2, "both calls")

    assert list(made.iterdir()) == []
    assert all("too old for the box" in result for result in results[:2])
