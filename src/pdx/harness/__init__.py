"""The programs that agents run in: Claude Code, Pi, or any command."""
