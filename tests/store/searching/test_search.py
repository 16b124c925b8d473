from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pdx.domain import search_text
from pdx.domain.records import SYSTEM_RUN
from pdx.domain.times import stamp
from pdx.store import claims, migrations, repair, supersede, transfer
from pdx.store.connection import connect
from pdx.store.db import Store
from pdx.store.graph import artifacts
from pdx.store.records import scopes
from pdx.store.searching import search
from pdx.store.searching.search import Filters
from pdx.views import search_results
from tests.support import original
from tests.support.store import RULES


def found(driver, query, limit=10, **filters):
    return driver.do(search_results.search, None, query, Filters(**filters), limit)


def ids(driver, query, **options):
    return [hit["task_id"] for hit in found(driver, query, **options)["hits"]]


def kinds(driver, query, **options):
    return sorted(hit["kind"] for hit in found(driver, query, **options)["hits"])


def decide_in_every_way(driver):
    task = driver.add(title="Pick a quokka")
    grant = driver.claim()
    driver.do(artifacts.add, *grant, "decision", "Choice", "The quokka wins")
    driver.do(artifacts.add, *grant, "log", "Log", "quokka noises")
    driver.do(claims.fail, *grant, "The quokka escaped")
    driver.do(repair.replay_by_person, task, "Caught the quokka")
    why = {"reason": "A bigger quokka", "body": "Again", "title": "Again", "origin": "person"}
    driver.do(supersede.supersede, run_id=SYSTEM_RUN, task_id=task, **why)
    driver.do(claims.complete, *driver.claim(), {"n": [1, None], "summary": "One quokka, fed"})
    driver.do(repair.cancel, SYSTEM_RUN, driver.add(), "No second quokka")


def test_every_kind_of_decision_is_found_once(driver):
    decide_in_every_way(driver)
    assert kinds(driver, "quokkas", kinds=["decision"], capability="triage") == [
        *("artifact", "cancellation", "failure", "replay", "result", "supersession")
    ]
    (result,) = found(driver, "fed")["hits"]
    assert (result["kind"], result["snippet"]) == ("result", "One quokka, fed 1")


def test_a_store_from_before_the_index_is_indexed_as_if_it_always_had_one(driver, tmp_path):
    decide_in_every_way(driver)
    (version,) = [number for number, name in migrations.steps() if name.endswith("_recall")]
    path = tmp_path / "before.sqlite"
    path.touch()
    with closing(connect(path)) as db:
        migrations.upgrade(db, version - 1)
        db.execute("PRAGMA foreign_keys=OFF")
        db.execute("ATTACH ? AS live", (str(driver.store.path),))
        for table in (
            "runs",
            "tasks",
            "artifacts",
            "events",
            "task_supersessions",
            "repair_alerts",
        ):
            names = ", ".join(row[1] for row in db.execute(f"PRAGMA main.table_info({table})"))
            db.execute(f"REPLACE INTO main.{table} ({names}) SELECT {names} FROM live.{table}")

    def state(tx):
        every = search_results.search(tx, None, "quokka", Filters(), 0)["hits"]
        return sorted(map(str, every)), tx.value(
            "SELECT group_concat(outcome) FROM chain_summaries"
        )

    with Store(path, lambda: RULES).read() as tx:
        assert state(tx) == driver.do(state)
        assert len(state(tx)[0]) > 8


def test_an_import_is_indexed_and_summarised(driver, tmp_path):
    with closing(original.build(tmp_path / "old.sqlite", "/a", "/b")):
        transfer.import_original(driver.store, tmp_path / "old.sqlite")
    assert ids(driver, "steps") == ["task_plan"]
    assert kinds(driver, "wrong approach") == ["supersession"]
    assert len(ids(driver, "日本", limit=0)) == 11
    assert driver.sql("SELECT chain_id FROM chain_summaries") == [{"chain_id": "task_first"}]


def test_an_undone_write_is_not_found(driver):
    def add_then_fail(tx):
        artifacts.add(tx, *grant, "note", "Wombat", "")
        raise KeyError

    driver.add()
    grant = driver.claim()
    with pytest.raises(KeyError):
        driver.do(add_then_fail)
    driver.add(title="Takes the same number")
    assert ids(driver, "wombat") == []


@pytest.mark.parametrize(
    ("text", "queries", "strangers"),
    [
        ("修复登录页面的数据库连接", ["数据库", "登录", "库", "接", "修复 连接"], ["库数", "猫"]),
        ("東京のAPIサーバーを再起動", ["東京", "京", "api", "ｻｰﾊﾞｰ", "APIサーバー"], ["京都"]),
        ("데이터베이스를 고치다", ["데이터베이스"], ["고양이"]),
        ("The café was retrying", ["CAFE", "cafe\u0301", "retries"], ["caf"]),
        ("See src/pdx/main.py, max_afk", ["pdx/main.py", "max_afk"], ["afk_max", '"main pdx"']),
        ("salt AND pepper NOT sugar", ["NOT", "salt AND", "sugar*", '"pepper'], []),
    ],
)
def test_text_is_found_as_people_would_type_it(driver, text, queries, strangers):
    task = driver.add(body=f"{'Padding. ' * 60}{text}")
    for query in queries:
        answer = found(driver, query)
        assert ([hit["task_id"] for hit in answer["hits"]], answer["partial"]) == ([task], False)
        assert answer["hits"][0]["snippet"].endswith(text[-4:]), query
    assert [query for query in strangers if ids(driver, query)] == []


@settings(
    max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.text() | st.lists(st.sampled_from([*'"*^:(){}-+,\0\\ 猫ー', "OR", "NEAR", "a"])).map("".join)
)
def test_any_text_is_a_query_and_finds_itself(driver, text):
    driver.skip_fsync()
    task = driver.add(body=f"Wombat {text}")
    assert isinstance(found(driver, text)["hits"], list)
    assert task in ids(driver, f"wombat {text}", limit=0)


def test_a_title_outranks_a_body_and_some_words_are_better_than_none(driver):
    for n in range(6):
        driver.add(title=f"Other {n}")
    titled, passing = driver.add(title="Cache keys"), driver.add(body="The keys of a cache, too")
    assert ids(driver, "cache keys") == [titled, passing]
    assert found(driver, "where are the cache zebras")["partial"]
    assert ids(driver, "where are the cache zebras") == [titled, passing]
    chinese = driver.add(title="数据库连接超时")
    assert ids(driver, "为什么数据库总是超时") == [chinese]


def test_an_old_title_is_not_buried_under_newer_mentions(driver, monkeypatch):
    monkeypatch.setattr(search, "SCORED", 5)
    old = driver.add(title="Deploy")
    for _ in range(12):
        driver.add(body="Mentions a deploy")
    assert ids(driver, "deploy", limit=3)[0] == old
    assert len(ids(driver, "deploy", limit=0)) == 13


def test_a_rejected_artifact_is_shown_only_on_request(driver):
    driver.add()
    run, _, token = grant = driver.claim()
    wrong = driver.do(artifacts.add, *grant, "decision", "Use a wombat", "")
    driver.do(artifacts.reject, run, wrong.id, token, "No")
    assert ids(driver, "wombat") == []
    assert found(driver, "wombat", rejected=True)["hits"][0]["rejected"] is True


def test_each_filter_narrows(driver, tmp_path):
    repo = driver.do(scopes.upsert, "repo", tmp_path)
    (tmp_path / "tree").mkdir()
    tree = driver.do(scopes.upsert, "worktree", tmp_path / "tree", tmp_path)
    early = driver.add(title="Wombat")
    driver.finish()
    driver.clock.advance(60)
    late = driver.add("execute", title="Wombat", scope_id=tree.id)
    assert ids(driver, "wombat") == [late, early]
    for only in (
        {"scope": repo},
        {"since": stamp(driver.clock.now)},
        {"capability": "execute"},
        {"statuses": ["queued"]},
    ):
        assert ids(driver, "wombat", **only) == [late]
    for only in ({"statuses": ["done"]}, {"chain_id": early}):
        assert ids(driver, "wombat", **only) == [early]
    assert ids(driver, "wombat", kinds=["artifact"]) == []


def test_of_a_huge_body_the_two_ends_are_indexed(driver):
    filler = "filler " * (1 << 20)
    task = driver.add(body=f"aardvark {filler} mongoose {filler} zebra")
    assert [ids(driver, word) for word in ("aardvark", "mongoose", "zebra")] == [[task], [], [task]]
    assert found(driver, "zebra")["hits"][0]["snippet"].endswith("filler zebra")
    assert len(search_text.indexed("\ufdfa" * (1 << 18)).encode()) < 2 << 20
