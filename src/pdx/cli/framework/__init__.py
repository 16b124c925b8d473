"""The command tree, help, mistakes and completion, on top of typer."""
