"""Reverting a landed change through the queue."""

import pytest

from pdx.domain.errors import Invalid
from pdx.workspace.changes import undoing


def undo(driver, task, **more):
    return undoing.undo(driver.store, driver.config, task.id, **more)


def landed(driver, **flags):
    """In two commits, which also edit a file."""
    queued = driver.add("Add a", land=True, **flags)
    run_id = driver.claim(queued.task)
    path = driver.worktree(queued.task).path
    driver.commit(path, {"a": "a\n"})
    driver.commit(path, {"README.md": "Changed\n"})
    driver.complete(queued.task, run_id)
    driver.drain()
    if driver.holding():
        driver.release(queued.task)
        driver.drain()
    driver.sweep()
    return queued


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
@pytest.mark.parametrize("push", [False, True])
def test_the_whole_change_goes_and_later_work_stays(driver, team, checked, method, push):
    driver.configure(method=method, push=push, check=checked)
    readme = driver.git("show", "main:README.md")
    queued = landed(driver)
    driver.land(driver.finished("Later", {"later": "l"}))

    [revert] = undo(driver, queued.task)
    driver.drain()

    trunk = team if push else driver
    assert trunk.git("ls-tree", "--name-only", "main").split() == ["README.md", "later"]
    assert trunk.git("show", "main:README.md") == readme
    assert checked.commits()[-1] == trunk.git("rev-parse", "main")
    assert 'Revert "Add a"' in trunk.git("log", "-1", "--format=%s", "main")
    assert driver.result(revert)["checked"]
    assert len(driver.box.sql("SELECT 1 FROM tasks WHERE capability != 'land'")) == 2
    assert driver.sweep() == []
    assert driver.branches() == ["main"]


def test_an_undo_is_queued_once_and_can_itself_be_undone(driver):
    queued = landed(driver)
    [revert] = undo(driver, queued.task)
    with pytest.raises(Invalid, match="already being undone"):
        undo(driver, queued.land)
    driver.cancel(revert)
    [revert] = undo(driver, queued.task)
    driver.drain()
    with pytest.raises(Invalid, match=f"To bring it back: pdx undo {revert.id}"):
        undo(driver, queued.task)
    # Its name makes it another commit than the next undo's, even within one second.
    assert revert.id in driver.git("log", "-1", "--format=%b", "main^2")
    undo(driver, revert)
    driver.drain()
    assert driver.git("show", "main:a") == "a"
    undo(driver, queued.task)
    driver.drain()
    assert driver.git("ls-tree", "--name-only", "main") == "README.md"


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
@pytest.mark.parametrize("mend", [0, 1])
def test_a_revert_that_conflicts_is_like_any_conflict(driver, box, method, mend):
    driver.configure(method=method, mend=mend)
    queued = landed(driver)
    driver.commit(driver.repo, {"README.md": "Changed again\n"})
    [revert] = undo(driver, queued.task)
    driver.drain()
    if not mend:
        [alert] = box.alerts()
        assert "conflict with main in:\n\n- README.md" in alert["body"]
        driver.release(revert)
        driver.drain()
    box.git(driver.worktree_of(revert).path, "merge", "-X", "theirs", "--no-edit", "main")
    driver.do(driver.ready("execute"))
    assert driver.land(revert).status == "done"
    assert driver.git("ls-tree", "--name-only", "main") == "README.md"
    assert driver.git("show", "main:README.md") == "Changed again"


def test_a_revert_that_fails_the_check_does_not_land(driver):
    queued = landed(driver)
    driver.configure(check=["test", "-e", "a"])
    [revert] = undo(driver, queued.task)
    assert driver.land(revert).status == "failed"
    assert driver.git("show", "main:a") == "a"


@pytest.mark.parametrize("by_settings", [False, True])
def test_where_work_is_held_only_pandoras_undo_waits_for_the_person(driver, by_settings):
    driver.configure(hold=by_settings)
    queued = landed(driver, hold=not by_settings)
    [hers] = undo(driver, queued.task, run_id=driver.start("pandora", "global"))
    driver.drain()
    assert [each.task.id for each in driver.holding()] == [hers.id]
    driver.cancel(hers)
    [theirs] = undo(driver, queued.task)
    assert driver.land(theirs).status == "done"


def test_no_other_agent_may_undo(driver):
    with pytest.raises(Invalid, match="Only a person or Pandora"):
        undo(driver, landed(driver).task, run_id=driver.start("toil", "global"))


def test_what_is_not_on_trunk_is_refused(driver):
    with pytest.raises(Invalid, match=r"has not landed.*pdx task drop"):
        undo(driver, driver.held("Held", {"h": "h"}))
    driver.cancel(driver.holding()[0].task)
    queued = landed(driver)
    driver.git("reset", "--hard", "HEAD^")
    with pytest.raises(Invalid, match="is not on main"):
        undo(driver, queued.task)


def test_a_change_that_the_person_has_rebased_is_still_undone(driver):
    queued = landed(driver)
    driver.git("switch", "-qc", "side", "HEAD^")
    driver.commit(driver.repo, {"mine": "m"})
    driver.git("rebase", "side", "main")
    undo(driver, queued.task)
    driver.drain()
    assert driver.git("ls-tree", "--name-only", "main").split() == ["README.md", "mine"]


@pytest.mark.parametrize("merge", ["--squash", "--no-ff"])
def test_a_pull_request_is_undone_by_another_once_it_is_merged(driver, box, team, gh_calls, merge):
    driver.configure(mode="pr")
    queued = landed(driver)
    with pytest.raises(Invalid, match="Close its pull request"):
        undo(driver, queued.task)
    box.git(team.clone, "fetch", "-q")
    box.git(
        team.clone, "merge", merge, "--no-commit", f"origin/{driver.worktree(queued.task).branch}"
    )
    box.git(team.clone, "commit", "-qm", "Add a (#7)")
    box.git(team.clone, "push", "-q")

    [revert] = undo(driver, queued.task)
    driver.drain()
    branch = driver.result(revert)["branch"]
    assert team.files(branch) == ["README.md"]
    assert team.git("rev-list", "--count", f"main..{branch}") == "1"


def test_a_landing_that_the_release_recorded_is_undone(driver):
    queued = landed(driver)
    driver.box.sql("UPDATE landings SET base_commit = NULL")
    undo(driver, queued.task)
    driver.drain()
    assert driver.git("ls-tree", "--name-only", "main") == "README.md"


@pytest.mark.parametrize("flags", [{}, {"land": True}])
def test_the_parts_of_a_request_are_undone_latest_first(driver, flags):
    asked, _ = driver.split(["a", "b"], **flags)
    assert [each.title for each in undo(driver, asked)] == ['Land: Revert "b"', 'Land: Revert "a"']
    driver.drain()
    assert driver.git("ls-tree", "--name-only", "main") == "README.md"


def test_the_revert_is_signed_if_the_repo_signs(driver, box):
    driver.configure(method="rebase")
    queued = landed(driver)
    signer = box.root / "signer"
    signer.write_text(
        "#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\n"
        "printf -- '-----BEGIN PGP SIGNATURE-----\\n\\nx\\n-----END PGP SIGNATURE-----\\n'\n"
    )
    driver.git("config", "commit.gpgSign", "true")
    driver.git("config", "gpg.program", str(signer))
    undo(driver, queued.task)
    driver.drain()
    assert "cannot sign" in driver.waits()[0].title
    signer.chmod(0o755)
    driver.review()
    driver.drain()
    assert "gpgsig" in driver.git("cat-file", "commit", "main")
