import pytest

from pdx.store import claims
from pdx.store.landing import stays
from pdx.workspace import work
from pdx.workspace.changes import heads
from tests.support.store import StoreDriver


@pytest.mark.parametrize(
    ("command", "commits"),
    [(["status"], 1), (["switch", "--detach"], 1), (["pack-refs", "--all"], 2)],
    ids=["a loose ref", "detached", "packed refs"],
)
def test_the_head_is_noted_and_git_is_asked_only_if_its_files_do_not_say(
    box, monkeypatch, command, commits
):
    driver, repo, writes = StoreDriver(box.paths.data), box.repo(), []
    box.git(repo, *command)
    scope = driver.do(work.scope_at, repo).id
    task, run, write = (
        driver.add("execute", scope_id=scope),
        driver.run("war", scope),
        driver.store.write,
    )
    monkeypatch.setattr(driver.store, "write", lambda: writes.append(1) or write())

    with heads.writing(driver.store) as (tx, look):
        look(claims.claim(tx, run, scope, "execute"))

    assert len(writes) == commits
    assert driver.do(stays.of, task)[0].before == box.git(repo, "rev-parse", "HEAD")
