"""The repo's own code in the sandbox: set-ups, checks, git hooks, filters and merge drivers."""
