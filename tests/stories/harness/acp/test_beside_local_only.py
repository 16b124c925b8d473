"""Gemini CLI lists the files below its directory in its first request, with no call to gate."""

import json

import pytest

pytestmark = pytest.mark.harness


def test_a_global_run_is_not_shown_the_files_of_a_local_only_worktree(scripted, box):
    vault = box.repo("vault")
    box.git(vault, "worktree", "add", "-q", box.paths.worktrees / "vault-work")
    (box.paths.worktrees / "vault-work/quokka.txt").touch()
    scripted.configure(landing={"repos": {str(vault): {"local_only": True}}})
    scripted.parts["toil"] = lambda me: me.finish()
    scripted.open_without_pandora()

    scripted.wait_for_task(box.add("Look around"))

    sent = json.dumps([each.body for each in scripted.model.requests])
    assert "Directory Structure" in sent
    assert "quokka" not in sent
