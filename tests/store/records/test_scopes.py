import os
import sys

import pytest

from pdx.domain.errors import Invalid, NotFound
from pdx.domain.records import SYSTEM_RUN
from pdx.store import repair
from pdx.store.records import scopes
from pdx.store.supervision import endings


@pytest.fixture
def shop(bench, tmp_path):
    (tmp_path / "shop").mkdir()
    return bench.do(scopes.upsert, "repo", tmp_path / "shop", description="The shop")


def test_one_directory_is_one_scope(bench, shop, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to("shop")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for spelling in ("shop", "./shop/", "~/shop", "link", f"{tmp_path}//link/../shop/."):
        assert bench.do(scopes.upsert, "repo", spelling) == shop
        assert bench.do(scopes.get, f"repo:{spelling}") == shop
        assert bench.do(scopes.at, spelling) == shop


def test_a_directory_that_moved_behind_a_symlink_keeps_its_scope(bench, shop, tmp_path):
    (tmp_path / "shop").rename(tmp_path / "moved")
    (tmp_path / "shop").symlink_to("moved")
    assert bench.do(scopes.upsert, "repo", tmp_path / "moved") == shop


@pytest.mark.skipif(sys.platform == "darwin", reason="its file names are always UTF-8")
def test_a_path_that_is_not_utf8_comes_back_as_it_went_in(bench, tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9")
    path.mkdir()
    scope = bench.do(scopes.upsert, "repo", path)
    assert (scope.id, scope.canonical_path) == (f"repo:{tmp_path}/caf\\xe9", str(path))
    task = bench.add("execute", scope_id=f"repo:{path}")
    assert bench.claim("execute", scope.id)[1] == task


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("rep", "/"), "Did you mean 'repo'"),
        (("repo",), "--path"),
        (("repo", ""), "not a path"),
        (("global", "/"), "no directory"),
        (("worktree", "/"), "--parent-repo"),
        (("repo", "/", "/"), "Only a worktree"),
        (("repo", "/no/such/place"), "does not exist"),
        (("repo", __file__), "not a directory"),
    ],
)
def test_a_bad_upsert_is_refused(bench, arguments, message):
    with pytest.raises(Invalid, match=message):
        bench.do(scopes.upsert, *arguments)


def test_a_scope_that_was_never_used_is_deleted(bench, shop):
    assert bench.do(scopes.archive, shop.id)[0] == "deleted"
    with pytest.raises(NotFound):
        bench.do(scopes.get, shop.id)
    with pytest.raises(Invalid):
        bench.do(scopes.archive, "global")


def test_an_archived_scope_refuses_work_until_it_is_revived(bench, shop):
    task, run = bench.add(scope_id=shop.id), bench.run("war", shop.id)
    with pytest.raises(Invalid, match=run):
        bench.do(scopes.archive, shop.id)
    bench.do(endings.cleanup, run, "Done")
    with pytest.raises(Invalid, match=task):
        bench.do(scopes.archive, shop.id)
    bench.do(repair.cancel, SYSTEM_RUN, task, "Not needed")

    action, usage = bench.do(scopes.archive, shop.id)
    assert (action, usage.task_count, usage.run_count) == ("archived", 1, 1)
    assert [len(bench.do(scopes.listing, all)) for all in (False, True)] == [1, 2]
    for act in (
        lambda: bench.add(scope_id=shop.id),
        lambda: bench.run("war", shop.id),
        lambda: bench.do(repair.replay_by_person, task, "Again"),
    ):
        with pytest.raises(Invalid, match="archived"):
            act()
    assert bench.do(scopes.upsert, "repo", shop.canonical_path) == shop


def test_work_needs_its_directory(bench, shop):
    task = bench.add(scope_id=shop.id)
    bench.do(repair.cancel, SYSTEM_RUN, task, "Later")
    os.rmdir(shop.canonical_path)
    assert bench.do(scopes.usage, shop).path_missing
    with pytest.raises(Invalid, match="does not exist"):
        bench.add(scope_id=shop.id)
    with pytest.raises(Invalid, match="does not exist"):
        bench.do(repair.replay_by_person, task, "Again")


def test_a_directory_has_one_kind_at_a_time(bench, shop, tmp_path):
    (tmp_path / "link").symlink_to("shop")
    as_worktree = (scopes.upsert, "worktree", tmp_path / "link", tmp_path)
    with pytest.raises(Invalid, match=f"pithos scope archive {shop.id}"):
        bench.do(*as_worktree)
    assert bench.do(scopes.at, tmp_path / "link") == shop

    def retire(scope):
        bench.do(repair.cancel, SYSTEM_RUN, bench.add(scope_id=scope.id), "Wrong kind")
        assert bench.do(scopes.archive, scope.id)[0] == "archived"

    retire(shop)
    tree = bench.do(*as_worktree)
    with pytest.raises(Invalid, match=f"already the scope {tree.id}"):
        bench.do(scopes.upsert, "repo", shop.canonical_path)
    retire(tree)
    assert bench.do(scopes.upsert, "repo", shop.canonical_path) == shop
    assert bench.do(scopes.at, tmp_path / "link") == shop
