"""Tasks, runs, scopes, worktrees and events, as rows."""
