"""Landing a branch: find its work, merge and check it in a scratch worktree, deliver it."""
