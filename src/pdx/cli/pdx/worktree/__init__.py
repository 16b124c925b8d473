"""See, land and remove the worktrees that the box made."""
