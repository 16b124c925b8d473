"""Where a run lives: a detached process or a tmux session."""
