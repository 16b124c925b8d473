import json

import pytest

from pdx.domain.records import SYSTEM_RUN
from pdx.harness.hooks import catching_up
from pdx.store import claims
from pdx.store.landing import held
from pdx.system.files import private_dir
from tests.support.recorded_box import RecordedBox


@pytest.fixture
def recorded(tmp_path):
    return RecordedBox(tmp_path / "data")


def hear(recorded, run="run_hers"):
    files = recorded.paths.run_files(run)
    private_dir(files.dir)
    note = recorded.do(catching_up.note, recorded.paths, files)
    return json.loads(note.partition(": ")[2]) if note else {}


def land(recorded, repo, title, **result):
    task, _ = recorded.add_landing(repo, title)
    recorded.do(claims.complete, *recorded.start("execute", task.scope_id), {})
    recorded.do(claims.complete, *recorded.start("land", repo, "command"), result)


def test_each_thing_is_told_once_even_within_one_second(recorded):
    shop = recorded.repo("shop")
    assert hear(recorded) == {"repos": [shop.removeprefix("repo:")]}
    assert hear(recorded) == {}

    land(recorded, shop, "Round once", landed=True, commit="a" * 40, checked=True)
    (told,) = hear(recorded)["finished"]
    assert (told["title"], told["landed"], told["checked"]) == ("Land: Round once", "a" * 10, True)

    land(recorded, shop, "Add tax", landed=False, commit="b" * 40, checked=False, url="https://x/1")
    (told,) = hear(recorded)["finished"]
    assert (told["proposed"], told["checked"]) == ("https://x/1", False)
    assert hear(recorded) == {}


def test_an_answer_is_news_and_a_step_on_the_way_is_not(recorded):
    plan = recorded.add(title="Plan")
    recorded.add("clarify", after=[plan])
    recorded.finish()
    recorded.add(title="Which port?")
    recorded.do(claims.complete, *recorded.claim(), {"summary": "8080"})

    heard = hear(recorded)

    assert [(each["title"], each["summary"]) for each in heard["finished"]] == [
        ("Which port?", "8080")
    ]
    assert heard["earlier_work_is_open"] == "pdx status"


def test_a_busy_night_is_bounded_and_a_new_session_hears_only_of_the_last_day(recorded):
    for _ in range(30):
        recorded.add()
        recorded.finish()
        recorded.clock.advance(60)
    heard = hear(recorded)
    assert (len(heard["finished"]), heard["more_finished"]) == (8, "pdx report")
    assert hear(recorded) == {}

    recorded.clock.advance(2 * 86400)
    assert hear(recorded, "run_next") == {}


def test_a_compacted_conversation_hears_of_the_repos_again(recorded):
    recorded.repo("shop")
    recorded.add()
    recorded.finish()
    hear(recorded)
    catching_up.start_over(recorded.paths.run_files("run_hers"))
    assert list(hear(recorded)) == ["repos"]


def test_work_that_is_held_is_told_once(recorded):
    shop = recorded.repo("shop")
    task, land = recorded.add_landing(shop, "Round once")
    recorded.do(claims.complete, *recorded.start("execute", task.scope_id), {})
    hear(recorded)
    recorded.do(held.begin, SYSTEM_RUN, land.id, "a" * 40, True)
    assert hear(recorded) == {"held_for_the_person": [{"id": land.id, "title": "Round once"}]}
    assert hear(recorded) == {}
