import os
import sys

import pytest

from pdx.config.sections.landing import Landing
from pdx.domain.errors import Invalid, NotFound
from pdx.domain.records import SYSTEM_RUN
from pdx.store import repair
from pdx.store.records import scopes
from pdx.store.supervision import endings
from tests.support.case_blind import case_blind_disk


@pytest.fixture
def shop(driver, tmp_path):
    (tmp_path / "shop").mkdir()
    return driver.do(scopes.upsert, "repo", tmp_path / "shop", description="The shop")


def test_one_directory_is_one_scope(driver, shop, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to("shop")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for spelling in ("shop", "./shop/", "~/shop", "link", f"{tmp_path}//link/../shop/."):
        assert driver.do(scopes.upsert, "repo", spelling) == shop
        assert driver.do(scopes.get, f"repo:{spelling}") == shop
        assert driver.do(scopes.at, spelling) == shop


def test_a_disk_that_ignores_case_has_one_scope_and_one_entry_of_settings(driver, tmp_path):
    with case_blind_disk(tmp_path) as disk:
        listed, typed = disk / "Src" / "Café", disk / "src" / "CAFÉ"
        listed.mkdir(parents=True)
        scope = driver.do(scopes.upsert, "repo", typed)
        assert scope.canonical_path == str(listed)
        assert driver.do(scopes.upsert, "repo", listed) == scope
        assert driver.do(scopes.at, disk / "SRC" / "café") == scope

        landing = Landing.model_validate({"repos": {str(typed): {"push": True}}})
        assert landing.for_repo(listed).push
        assert not landing.for_repo(listed.parent).push


def test_names_that_differ_in_case_are_two_scopes_on_a_disk_that_tells_them_apart(
    driver, shop, tmp_path
):
    if (tmp_path / "SHOP").exists():
        pytest.skip("this disk ignores case")
    assert driver.do(scopes.at, tmp_path / "SHOP") is None
    (tmp_path / "SHOP").mkdir()
    assert driver.do(scopes.upsert, "repo", tmp_path / "SHOP") != shop


def test_a_directory_that_moved_behind_a_symlink_keeps_its_scope(driver, shop, tmp_path):
    (tmp_path / "shop").rename(tmp_path / "moved")
    (tmp_path / "shop").symlink_to("moved")
    assert driver.do(scopes.upsert, "repo", tmp_path / "moved") == shop


def test_another_scopes_directory_may_go_during_a_lookup(driver, shop, tmp_path, monkeypatch):
    real_stat = os.stat

    def stat_then_remove(path, **options):
        found = real_stat(path, **options)
        if str(path) == shop.canonical_path:
            os.rmdir(path)
        return found

    monkeypatch.setattr(os, "stat", stat_then_remove)
    assert driver.do(scopes.at, tmp_path) is None
    assert not os.path.lexists(shop.canonical_path)


@pytest.mark.skipif(sys.platform == "darwin", reason="its file names are always UTF-8")
def test_a_path_that_is_not_utf8_comes_back_as_it_went_in(driver, tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9")
    path.mkdir()
    scope = driver.do(scopes.upsert, "repo", path)
    assert (scope.id, scope.canonical_path) == (f"repo:{tmp_path}/caf\\xe9", str(path))
    task = driver.add("execute", scope_id=f"repo:{path}")
    assert driver.claim("execute", scope.id)[1] == task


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
def test_a_bad_upsert_is_refused(driver, arguments, message):
    with pytest.raises(Invalid, match=message):
        driver.do(scopes.upsert, *arguments)


def test_a_scope_that_was_never_used_is_deleted(driver, shop):
    assert driver.do(scopes.archive, shop.id)[0] == "deleted"
    with pytest.raises(NotFound):
        driver.do(scopes.get, shop.id)
    with pytest.raises(Invalid):
        driver.do(scopes.archive, "global")


def test_an_archived_scope_refuses_work_until_it_is_revived(driver, shop):
    task, run = driver.add(scope_id=shop.id), driver.run("war", shop.id)
    with pytest.raises(Invalid, match=run):
        driver.do(scopes.archive, shop.id)
    driver.do(endings.cleanup, run, "Done")
    with pytest.raises(Invalid, match=task):
        driver.do(scopes.archive, shop.id)
    driver.do(repair.cancel, SYSTEM_RUN, task, "Not needed")

    action, usage = driver.do(scopes.archive, shop.id)
    assert (action, usage.task_count, usage.run_count) == ("archived", 1, 1)
    assert [len(driver.do(scopes.listing, all)) for all in (False, True)] == [1, 2]
    for act in (
        lambda: driver.add(scope_id=shop.id),
        lambda: driver.run("war", shop.id),
        lambda: driver.do(repair.replay_by_person, task, "Again"),
    ):
        with pytest.raises(Invalid, match="archived"):
            act()
    assert driver.do(scopes.upsert, "repo", shop.canonical_path) == shop


def test_work_needs_its_directory(driver, shop):
    task = driver.add(scope_id=shop.id)
    driver.do(repair.cancel, SYSTEM_RUN, task, "Later")
    os.rmdir(shop.canonical_path)
    assert driver.do(scopes.usage, shop).path_missing
    with pytest.raises(Invalid, match="does not exist"):
        driver.add(scope_id=shop.id)
    with pytest.raises(Invalid, match="does not exist"):
        driver.do(repair.replay_by_person, task, "Again")


def test_a_directory_has_one_kind_at_a_time(driver, shop, tmp_path):
    (tmp_path / "link").symlink_to("shop")
    as_worktree = (scopes.upsert, "worktree", tmp_path / "link", tmp_path)
    with pytest.raises(Invalid, match=f"pithos scope archive {shop.id}"):
        driver.do(*as_worktree)
    assert driver.do(scopes.at, tmp_path / "link") == shop

    def retire(scope):
        driver.do(repair.cancel, SYSTEM_RUN, driver.add(scope_id=scope.id), "Wrong kind")
        assert driver.do(scopes.archive, scope.id)[0] == "archived"

    retire(shop)
    tree = driver.do(*as_worktree)
    with pytest.raises(Invalid, match=f"already the scope {tree.id}"):
        driver.do(scopes.upsert, "repo", shop.canonical_path)
    retire(tree)
    assert driver.do(scopes.upsert, "repo", shop.canonical_path) == shop
    assert driver.do(scopes.at, tmp_path / "link") == shop


def test_a_description_has_a_limit(driver, tmp_path):
    with driver.store.write() as tx, pytest.raises(Invalid, match=r"limits\.body_bytes"):
        scopes.upsert(tx, "repo", tmp_path, description="x" * (tx.rules.max_body_bytes + 1))
