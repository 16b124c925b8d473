"""Tab, pressed in real shells."""

import shutil

import pytest

SHELLS = {"bash": ["bash", "-i"], "zsh": ["zsh", "-i"], "fish": ["fish", "-i"]}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_and_choices(box, cli, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    cli.run("pithos", "--install-completion", env={"SHELL": f"/bin/{shell}"})
    # Or fish would start a background scan of the man pages.
    for folder in (".cache/fish", ".local/share/fish"):
        (box.home / folder / "generated_completions").mkdir(parents=True)
    path = f"PATH={box.env['PATH']}"
    program = [shutil.which(shell), *SHELLS[shell][1:]]
    box.tmux("new-session", "-d", "-s", "shell", "-x", "200", "env", path, *program)
    box.wait(lambda: box.screen("shell").strip(), "a prompt")
    for keys, line in [
        ("pithos sc", "pithos scope"),
        ("ups", "pithos scope upsert"),
        ("--ki", "pithos scope upsert --kind"),
        ("wor", "pithos scope upsert --kind worktree"),
    ]:
        box.tmux("send-keys", "-t", "=shell:", "--", keys, "Tab")
        box.wait(lambda line=line: line in box.screen("shell"), line)


def test_the_script_is_for_the_tool_and_shell_named(cli):
    assert "_PDX_COMPLETE=complete_zsh pdx" in cli.run("pdx", "--show-completion", "zsh").stdout
    assert "bash, zsh, fish" in cli.error("pdx", "--show-completion")["message"]
