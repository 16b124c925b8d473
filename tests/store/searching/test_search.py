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


def found(bench, query, limit=10, **filters):
    return bench.do(search_results.search, None, query, Filters(**filters), limit)


def ids(bench, query, **options):
    return [hit["task_id"] for hit in found(bench, query, **options)["hits"]]


def kinds(bench, query, **options):
    return sorted(hit["kind"] for hit in found(bench, query, **options)["hits"])


def decide_in_every_way(bench):
    task = bench.add(title="Pick a quokka")
    grant = bench.claim()
    bench.do(artifacts.add, *grant, "decision", "Choice", "The quokka wins")
    bench.do(artifacts.add, *grant, "log", "Log", "quokka noises")
    bench.do(claims.fail, *grant, "The quokka escaped")
    bench.do(repair.replay_by_person, task, "Caught the quokka")
    why = {"reason": "A bigger quokka", "body": "Again", "title": "Again", "origin": "person"}
    bench.do(supersede.supersede, run_id=SYSTEM_RUN, task_id=task, **why)
    bench.do(claims.complete, *bench.claim(), {"n": [1, None], "summary": "One quokka, fed"})
    bench.do(repair.cancel, SYSTEM_RUN, bench.add(), "No second quokka")


def test_every_kind_of_decision_is_found_once(bench):
    decide_in_every_way(bench)
    assert kinds(bench, "quokkas", kinds=["decision"], capability="triage") == [
        *("artifact", "cancellation", "failure", "replay", "result", "supersession")
    ]
    (result,) = found(bench, "fed")["hits"]
    assert (result["kind"], result["snippet"]) == ("result", "One quokka, fed 1")


def test_a_store_from_before_the_index_is_indexed_as_if_it_always_had_one(bench, tmp_path):
    decide_in_every_way(bench)
    (version,) = [number for number, name in migrations.steps() if name.endswith("_recall")]
    path = tmp_path / "before.sqlite"
    path.touch()
    with closing(connect(path)) as db:
        migrations.upgrade(db, version - 1)
        db.execute("PRAGMA foreign_keys=OFF")
        db.execute("ATTACH ? AS live", (str(bench.store.path),))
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
        assert state(tx) == bench.do(state)
        assert len(state(tx)[0]) > 8


def test_an_import_is_indexed_and_summarised(bench, tmp_path):
    with closing(original.build(tmp_path / "old.sqlite", "/a", "/b")):
        transfer.import_original(bench.store, tmp_path / "old.sqlite")
    assert ids(bench, "steps") == ["task_plan"]
    assert kinds(bench, "wrong approach") == ["supersession"]
    assert len(ids(bench, "日本", limit=0)) == 11
    assert bench.sql("SELECT chain_id FROM chain_summaries") == [{"chain_id": "task_first"}]


def test_an_undone_write_is_not_found(bench):
    def add_then_fail(tx):
        artifacts.add(tx, *grant, "note", "Wombat", "")
        raise KeyError

    bench.add()
    grant = bench.claim()
    with pytest.raises(KeyError):
        bench.do(add_then_fail)
    bench.add(title="Takes the same number")
    assert ids(bench, "wombat") == []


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
def test_text_is_found_as_people_would_type_it(bench, text, queries, strangers):
    task = bench.add(body=f"{'Padding. ' * 60}{text}")
    for query in queries:
        answer = found(bench, query)
        assert ([hit["task_id"] for hit in answer["hits"]], answer["partial"]) == ([task], False)
        assert answer["hits"][0]["snippet"].endswith(text[-4:]), query
    assert [query for query in strangers if ids(bench, query)] == []


@settings(
    max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.text() | st.lists(st.sampled_from([*'"*^:(){}-+,\0\\ 猫ー', "OR", "NEAR", "a"])).map("".join)
)
def test_any_text_is_a_query_and_finds_itself(bench, text):
    bench.skip_fsync()
    task = bench.add(body=f"Wombat {text}")
    assert isinstance(found(bench, text)["hits"], list)
    assert task in ids(bench, f"wombat {text}", limit=0)


def test_a_title_outranks_a_body_and_some_words_are_better_than_none(bench):
    for n in range(6):
        bench.add(title=f"Other {n}")
    titled, passing = bench.add(title="Cache keys"), bench.add(body="The keys of a cache, too")
    assert ids(bench, "cache keys") == [titled, passing]
    assert found(bench, "where are the cache zebras")["partial"]
    assert ids(bench, "where are the cache zebras") == [titled, passing]
    chinese = bench.add(title="数据库连接超时")
    assert ids(bench, "为什么数据库总是超时") == [chinese]


def test_an_old_title_is_not_buried_under_newer_mentions(bench, monkeypatch):
    monkeypatch.setattr(search, "SCORED", 5)
    old = bench.add(title="Deploy")
    for _ in range(12):
        bench.add(body="Mentions a deploy")
    assert ids(bench, "deploy", limit=3)[0] == old
    assert len(ids(bench, "deploy", limit=0)) == 13


def test_a_rejected_artifact_is_shown_only_on_request(bench):
    bench.add()
    run, _, token = grant = bench.claim()
    wrong = bench.do(artifacts.add, *grant, "decision", "Use a wombat", "")
    bench.do(artifacts.reject, run, wrong.id, token, "No")
    assert ids(bench, "wombat") == []
    assert found(bench, "wombat", rejected=True)["hits"][0]["rejected"] is True


def test_each_filter_narrows(bench, tmp_path):
    repo = bench.do(scopes.upsert, "repo", tmp_path)
    (tmp_path / "tree").mkdir()
    tree = bench.do(scopes.upsert, "worktree", tmp_path / "tree", tmp_path)
    early = bench.add(title="Wombat")
    bench.finish()
    bench.clock.advance(60)
    late = bench.add("execute", title="Wombat", scope_id=tree.id)
    assert ids(bench, "wombat") == [late, early]
    for only in (
        {"scope": repo},
        {"since": stamp(bench.clock.now)},
        {"capability": "execute"},
        {"statuses": ["queued"]},
    ):
        assert ids(bench, "wombat", **only) == [late]
    for only in ({"statuses": ["done"]}, {"chain_id": early}):
        assert ids(bench, "wombat", **only) == [early]
    assert ids(bench, "wombat", kinds=["artifact"]) == []


def test_of_a_huge_body_the_two_ends_are_indexed(bench):
    filler = "filler " * (1 << 20)
    task = bench.add(body=f"aardvark {filler} mongoose {filler} zebra")
    assert [ids(bench, word) for word in ("aardvark", "mongoose", "zebra")] == [[task], [], [task]]
    assert found(bench, "zebra")["hits"][0]["snippet"].endswith("filler zebra")
    assert len(search_text.indexed("\ufdfa" * (1 << 18)).encode()) < 2 << 20
