import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from pdx.domain.errors import FsError, Invalid
from pdx.skills import history, versions
from tests.support.skills import approve, contents, text

LINT = "skills/lint/SKILL.md"


def summaries(paths, name="lint"):
    return [each.summary for each in versions.of(paths, name)]


def test_a_change_to_a_file_that_has_moved_on_writes_nothing(paths, box):
    box.write_config(LINT, "Mine.\n")
    files = {"MEMORY.md": "- A line\n", LINT: "Theirs.\n"}
    with pytest.raises(history.Outdated, match=r"SKILL\.md has changed since"):
        history.commit_change(paths, files, "Change", expected=dict.fromkeys(files))
    assert history.current(paths, LINT) == "Mine.\n"
    assert history.current(paths, "MEMORY.md") is None


def test_a_change_that_fails_halfway_is_taken_back(paths, box):
    box.write_config("skills/a/SKILL.md", "Old.\n")
    box.write_config("skills/a/gone.md", "Still here.\n")
    (paths.skills / "z/SKILL.md").mkdir(parents=True)
    before = contents(paths.skills)
    files = {f"skills/{name}/SKILL.md": "New.\n" for name in "abz"} | {"skills/a/gone.md": None}
    with pytest.raises(FsError, match="is in the way"):
        history.commit_change(paths, files, "Change", expected={})
    assert contents(paths.skills) == before
    assert not (paths.skills / "b").exists()
    assert summaries(paths, "a") == ["Written by hand"]


def test_of_two_approvals_at_once_one_is_outdated(paths):
    def attempt(body):
        try:
            history.commit_change(paths, {LINT: body}, body, expected={LINT: None})
        except history.Outdated:
            return None
        return body

    with ThreadPoolExecutor() as pool:
        (won,) = filter(None, pool.map(attempt, "ABCD"))
    assert (history.current(paths, LINT), summaries(paths)) == (won, [won])


def test_only_skills_and_memory_can_be_changed(paths):
    for name in ("agents.toml", "skills/../agents.toml", "skills/a", "/skills/a/b", "memory/a/b"):
        with pytest.raises(Invalid, match="is not a file of a skill"):
            history.commit_change(paths, {name: ""}, "Change", expected={})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_approved_memory_line_keeps_the_files_form_and_has_a_commit(paths, box, encoding):
    real = box.home / "notes.md"
    real.write_bytes("- Café\r\n".encode(encoding))
    paths.user.mkdir(parents=True)
    (paths.user / "MEMORY.md").symlink_to(real)
    history.commit_change(
        paths, {"MEMORY.md": "- Café\n- New\n"}, "Remember", expected={"MEMORY.md": "- Café\n"}
    )
    assert real.read_bytes() == "- Café\r\n- New\r\n".encode(encoding)
    log = box.git(box.root, "--git-dir", paths.skill_history, "log", "--format=%s")
    assert log.splitlines() == ["Remember", "Written by hand, or by `pithos remember`"]


def test_the_persons_own_repo_and_git_settings_play_no_part(paths, box, monkeypatch):
    box.write_config("README.md", "My dotfiles.\n")
    for args in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        box.git(paths.user, *args)
    hook = box.home / "hooks/reference-transaction"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    settings = (box.home / ".gitconfig").read_text()
    (box.home / ".gitconfig").write_text(
        f"[core]\nhooksPath = {hook.parent}\nautocrlf = true\n[commit]\ngpgSign = true\n"
    )
    monkeypatch.setenv("GIT_DIR", str(paths.user / ".git"))
    theirs = contents(paths.user / ".git")

    approve(paths, "lint")

    assert summaries(paths) == ["Teach lint"]
    assert contents(paths.user / ".git") == theirs
    (box.home / ".gitconfig").write_text(settings)
    assert box.git(paths.user, "status", "--porcelain") == "?? skills/"


def test_quoted_text_cannot_pass_for_a_rollback(paths):
    approve(paths, "lint", "One.")
    history.commit_change(paths, {LINT: "Two."}, "Change\n\nOrigin: rollback 1", expected={})
    assert versions.roll_back(paths, "lint").restores == 1
    assert history.current(paths, LINT) == text("lint", "One.")


def test_a_history_outlives_a_killed_git_and_says_when_it_is_damaged(paths):
    approve(paths, "lint", "One.")
    (paths.skill_history / "refs/heads/main.lock").touch()
    approve(paths, "lint", "Two.")
    assert summaries(paths) == ["Teach lint"] * 2

    shutil.rmtree(paths.skill_history / "objects")
    with pytest.raises(FsError, match="move it away"):
        versions.roll_back(paths, "lint")
    assert history.current(paths, LINT) == text("lint", "Two.")
    paths.skill_history.rename(paths.user / "damaged")
    assert summaries(paths) == ["Written by hand"]
